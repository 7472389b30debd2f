"""Reports and recordings whose every figure is known."""

PROGRAM = "/usr/bin/server"
PAGE = 4096


def amount(count=0, size=0):
    return {"count": count, "bytes": size}


def call(function, file="", line=0, module=PROGRAM, **more):
    return {"function": function, "symbol": "", "file": file, "line": line, "module": module, "offset": 0x11c9,
            "address": 0, "inlined": False, "start_up": False, **more}


def stack(*functions, file="/src/server.cpp"):
    """malloc, the functions at lines 10, 20 and so on, main, and a start-up frame."""
    own = [call(name, file, 10 * number) for number, name in enumerate([*functions, "main"], 1)]
    return [call("malloc", module=""), *own, call("__libc_start_main", module="/lib/libc.so.6", start_up=True)]


def finding(calls, count=1, size=0, **more):
    return {"id": "0123456789abcdef", "problem": "leak", "resource": "heap", "state": "lost", "fails": True,
            "name": "block", "detail": "", "reason": "", "size": amount(count, size), "stack": calls,
            "lead": 1 if calls else 0, "other_role": "", "other_stack": [], "held": [], "cycle": False, "chain": [],
            "series": [], "count_per_cycle": 0, "bytes_per_cycle": 0, "replay": 0, "rule": "", **more}


def report(findings, **more):
    totals = {name: amount() for name in ("lost", "indirectly_lost", "possibly_lost", "reachable", "suppressed")}
    return {"format": "tenure-report", "format_version": 1, "tenure_version": "0.1.0", "check": "exit",
            "verdict": "failed" if findings else "clean", "process": 4711, "program": PROGRAM, "findings": findings,
            "gaps": [], "errors": [], "notes": [], **totals, "libraries": [], "suppressions": [], "cycles": 0,
            "rss_before": 0, "rss_after": 0, **more}


def varied_report():
    """One finding of each shape. The failing ones weigh 8 KiB, of which `serve` has three quarters."""
    held = [finding(stack("make_child", "load_tree", "serve"), 4, 1024, state="indirectly_lost", cycle=True),
            finding(stack("copy_label", "load_tree", "serve"), 9, 1024, state="indirectly_lost")]
    chain = [{"what": "global cursors", "stack": []}, {"what": "block of 48 bytes", "stack": stack("grow_table")}]
    return report([
        finding(stack("load_tree", "serve"), 1, 4096, held=held, cycle=True),
        finding(stack("remember"), 8, 2048, problem="growth", state="reachable", chain=chain, count_per_cycle=2,
                bytes_per_cycle=512, series=[amount(2 * cycle, 512 * cycle) for cycle in range(1, 6)]),
        finding(stack("adopt_again"), problem="misuse", resource="wrapped", name="fi_info", detail="adopted twice",
                other_role="first adopted", other_stack=stack("adopt_first")),
        finding(stack("read_hosts"), resource="descriptor", name="descriptor", detail="/etc/hosts", replay=7,
                rule="leak:read_hosts", repeats=True),
        finding(stack("intern"), 100, 12288, state="reachable", fails=False, reason="kept on purpose"),
    ], lost=amount(1, 4096), indirectly_lost=amount(13, 2048), reachable=amount(100, 12288), suppressed=amount(2, 64),
        gaps=["thread 4712 did not stop"], notes=["names come from addr2line"],
        libraries=[{"module": "/lib/libfabric.so.1", "lost": amount(14, 6144)}],
        suppressions=[{"rule": "leak:getpwnam", "source": "known.supp:3", "matched": amount(2, 64)}])


def site(number, calls, name="block"):
    return {"type": "site", "id": number, "resource": "heap", "name": name, "lead": 1, "stack": calls[:-1]}


def frame(number, cells):
    """`cells` has (site, young, old) for each page. The first four are one range, and the others a second."""
    sites, pins = {}, {}
    pinned = [int(0 < young + old <= PAGE // 4) for _, young, old in cells]
    for (owner, young, old), pin in zip(cells, pinned):
        if owner:
            total = sites.setdefault(owner, {"site": owner, "count": 0, "bytes": 0, "young": 0})
            total.update(count=total["count"] + 1, bytes=total["bytes"] + young + old, young=total["young"] + young)
        if pin:
            total = pins.setdefault(owner, {"site": owner, "pages": 0, "bytes": 0})
            total.update(pages=total["pages"] + 1, bytes=total["bytes"] + young + old)
    live = {key: sum(each[key] for each in sites.values()) for key in ("count", "bytes", "young")}
    ranges = [{"start": "0x55d0c0a01000", "cells": 4}, {"start": "0xffff800000001000", "cells": len(cells) - 4}]
    columns = {name: [cell[index] for cell in cells] for index, name in enumerate(("site", "young", "old"))}
    return {"type": "frame", "number": number, "time_ms": 500 * number, "dropped": 0, "rss": (4 + number) << 20,
            "live": live, "kinds": [{"resource": "heap", "name": "block", **amount(live["count"], live["bytes"])}],
            "sites": sorted(sites.values(), key=lambda each: -each["bytes"]),
            "fragmentation": {"pages": live["count"], "bytes": live["bytes"], "pinned": sum(pinned),
                              "sites": list(pins.values())},
            "map": {"cell_bytes": PAGE, "ranges": ranges if cells else [], **columns, "pinned": pinned}}


def recording(first="parse_request", second="remember", program=PROGRAM):
    """Site 1 fills eight pages and leaves, while site 2's survivors pin three. Then everything is freed."""
    free, full, survivor = (0, 0, 0), (1, PAGE, 0), (2, 0, 64)
    return [{"format": "tenure-recording", "format_version": 1, "type": "header", "process": 4711, "program": program,
             "page_size": PAGE, "interval_ms": 500, "young_ms": 2000},
            site(1, stack(first)), site(2, stack(second)),
            frame(0, [full] * 2 + [free] * 6),
            frame(1, [full] * 8),
            frame(2, [(1, 0, PAGE), survivor, free, survivor, survivor, free, free, (1, 1024, 1024)]),
            frame(3, []),
            {"type": "end", "frames": 4, "dropped": 0}]
