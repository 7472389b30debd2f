# Calls gfapi through FFI in a loop, beside ordinary Ruby work. For each number on stdin it runs that many cycles.
#
#   TENURE_OPTIONS=depth=16 tenure run --json heap.json --report-signal USR1 -- ruby volumes.rb
#
# Type 5, send the process SIGUSR1, type 20, send it again, and then:
#
#   tenure diff heap.1.json heap.2.json
require "ffi"

module Gluster
  extend FFI::Library
  ffi_lib "libgfapi.so.0", FFI::Library::LIBC
  attach_function :glfs_new, [:string], :pointer
  attach_function :glfs_fini, [:pointer], :int
  attach_function :setlogmask, [:int], :int
end

Gluster.setlogmask(1) # gfapi would otherwise write to the system's log.
$stdout.sync = true
recent = []
history = []
$stdin.each_line do |line|
  Integer(line).times do |cycle|
    volume = Gluster.glfs_new("test")
    abort "glfs_new failed" if volume.null?
    Gluster.glfs_fini(volume)
    recent = recent.last(50) + Array.new(20) { |entry| "cycle #{cycle}, entry #{entry} " * 10 }
    history << recent.first(3).join
  end
  GC.start
  puts "process #{Process.pid} is waiting"
end
exit!(0) # gfapi has left threads running.
