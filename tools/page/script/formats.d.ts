// What the page reads of docs/formats.md and docs/recording.md.

declare const Chart: typeof import("chart.js").Chart;

interface Amount {
  count: number;
  bytes: number;
}

interface Call {
  function?: string;
  symbol?: string;
  file?: string;
  line?: number;
  module?: string;
  offset?: number;
  inlined?: boolean;
  start_up?: boolean;
}

/** What a finding and a recording's site have in common. */
interface Origin {
  resource: string;
  name: string;
  stack: Call[];
  lead: number;
}

interface Finding extends Origin {
  id: string;
  problem: string;
  state: string;
  fails: boolean;
  detail: string;
  reason: string;
  size: Amount;
  other_role: string;
  other_stack: Call[];
  held: Finding[];
  cycle: boolean;
  chain: { what: string; stack: Call[] }[];
  series: Amount[];
  count_per_cycle: number;
  bytes_per_cycle: number;
  replay: number;
  rule: string;
  /** These are missing from reports of release 0.1. */
  repeats?: boolean;
  type?: string;
  text?: string;
  callee?: string;
  explanation?: { what: string; stack: Call[] }[];
  cycles?: number;
}

interface LeakReport {
  tenure_version: string;
  verdict: string;
  check: string;
  process: number;
  program: string;
  findings: Finding[];
  gaps: string[];
  errors: string[];
  notes: string[];
  lost: Amount;
  indirectly_lost: Amount;
  possibly_lost: Amount;
  reachable: Amount;
  suppressed: Amount;
  libraries: { module: string; lost: Amount }[];
  suppressions: { rule: string; source: string; matched: Amount }[];
  cycles: number;
  rss_before: number;
  rss_after: number;
}

interface RecordingHeader {
  type: "header";
  process: number;
  program: string;
  page_size: number;
  young_ms: number;
}

interface Site extends Origin {
  type: "site";
  id: number;
}

interface HeapMap {
  cell_bytes: number;
  ranges: { start: string; cells: number }[];
  young: number[];
  old: number[];
  site: number[];
  pinned: number[];
}

interface HeapFrame {
  type: "frame";
  number: number;
  time_ms: number;
  dropped: number;
  rss: number;
  live: Amount;
  kinds: (Amount & { resource: string; name: string })[];
  sites: (Amount & { site: number })[];
  fragmentation: {
    pages: number;
    bytes: number;
    pinned: number;
    sites: { site: number; pages: number; bytes: number }[];
  };
  map: HeapMap;
}

/** `tenure html` adds this line: the position of the last frame before the program emptied its heap to exit. */
interface WorkEnd {
  type: "work";
  last_position: number;
}

type RecordingLine = RecordingHeader | Site | HeapFrame | WorkEnd | { type: "end"; dropped: number };

interface PageData {
  report: LeakReport | null;
  recording: RecordingLine[];
  /** Files and lines, as strings with one character for each byte. */
  sources: [string, [number, string][]][];
}
