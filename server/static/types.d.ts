// The shapes that the page's modules share, for `tsc`. Those of the API are described in /openapi.json.

type Point = [x: number, y: number];
type Box = [x0: number, y0: number, x1: number, y1: number];
type Voxel = [slice: number, row: number, column: number];
type Run = [slice: number, column: number, firstRow: number, stopRow: number];
type Decision = "accept" | "reject" | null;
type Tool = "browse" | "window" | "pan" | "ruler" | "brush" | "eraser" | "box";

interface Limits { files: number; upload_bytes: number }
interface Rle { size: [rows: number, columns: number]; counts: string }

interface Row {
  id: string;
  number: number;
  origin: "model" | "set_aside" | "brush" | "box";
  label: string;
  confidence: string | null;
  probability: string;
  size: string;
  place: string;
  key_slice: number;
  findings: [slice: number, { box: Box; mask: Rle | null }][];
  decision: Decision;
  corrected: boolean;
}

interface Answer { label: string | null; headline: string; by: "model" | "reader"; reviewed: boolean; lesions: Row[] }

interface ScanResult {
  source: string;
  error: string | null;
  label: string | null;
  confidence: string | null;
  notes: string[];
  not_assessed: string[];
  slices: { label: string; note: string | null }[];
}

interface CaseSummary {
  id: string;
  name: string;
  created: string;
  status: "reading" | "done" | "failed";
  label: string | null;
  model_label: string | null;
  confidence: string | null;
  reviewed: boolean;
}

interface Case extends CaseSummary {
  progress: number;
  error: string | null;
  model: { name: string; digest: string; classes: string[] };
  scans: ScanResult[];
  answers: Answer[];
  most_serious: number;
  files: (number | null)[];
  review: { revision: number; note: string; tumor_free: { scan: number; slice: number }[]; cleared: { scan: number }[] };
}

interface Plane {
  name: string;
  width: number;
  height: number;
  matrix: number[];
  marks: Record<string, string>;
  steps: [x: number[], y: number[]] | null;
}

interface Display extends Plane {
  other_planes: Plane[];
  shape: Voxel;
  voxel_type: "uint8" | "int16" | "uint16" | "float32";
  range: [black: number, white: number];
  extent: string;
  headline: string;
  tier: string;
  rows: Row[];
  types: string[];
  colours: Record<string, string>;
  no_heat: string | null;
}

type Change =
  | { kind: "verdict"; scan: number; lesion: string; decision: Decision; label: string }
  | { kind: "stroke"; scan: number; lesion: string; fill: boolean; runs: Run[] }
  | { kind: "box"; scan: number; slice: number; box: Box; label: string; present: boolean }
  | { kind: "free"; scan: number; slices: number[]; free: boolean }
  | { kind: "clear"; scan: number; cleared: boolean }
  | { kind: "note"; text: string; was: string }
  | { kind: "name"; name: string };

/** One act of the reader's, on its way to the server. */
interface Unsaved { caseId: string; changes: Change[]; isSent: boolean }

/** A lesion as the reader sees it. Its outline is these strokes in order: the saved one, then any unsaved ones. */
interface Lesion extends Row { strokes: { fill: boolean; runs: Run[] }[] }

/** A lesion's outline in one plane. */
interface Cut { box: Box; path: Path2D; has(x: number, y: number): boolean }

interface Upload {
  name: string;
  files: { file: File; path: string }[];
  sent: number;
  error: string;
  cancel: AbortController;
}

/** A ruler, or a box that is being drawn, in the pixels of one plane. */
interface Span { axis: number; index: number; from: Point; to: Point }

interface Comparison { headline: string; table: string[][]; remarks: string[] }

type Dialog =
  | { kind: "help" }
  | { kind: "token"; answer(token: string): void }
  | { kind: "confirm"; title: string; detail: string; action: string; confirm(): unknown }
  | { kind: "compare"; other: string; isLater: boolean; ignoresIds: boolean; isBusy: boolean; error: string; result?: Comparison; picture?: string };
