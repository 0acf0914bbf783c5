// From an audit log's lines to what one call of PutLogEvents takes. Pure.

export interface LogEvent {
  timestamp: number;
  message: string;
}

const BATCH = { bytes: 1_048_576, bytesPerEvent: 26, events: 10_000 };
/** At four bytes for each character, a part still fits in a batch. */
const PART = /.{1,250000}/gsu;
/** CloudWatch drops what is older than the log group's retention, and refuses a batch that spans a day. */
const OLDEST_MS = 20 * 3_600_000;

/** An event that has waited too long gets a later time. Its own is still in its text. */
function timeOf(line: string, now: number): number {
  const stated = Date.parse([...line.matchAll(/"stageTimestamp":"([^"]+)"/g)].at(-1)?.[1] ?? '');
  return Math.min(now, Math.max(stated || now, now - OLDEST_MS));
}

/** A line that is too long for one event becomes several. */
export function batchesOf(lines: string[], now: number): LogEvent[][] {
  const events = lines.flatMap((line) =>
    (line.match(PART) ?? []).map((message) => ({ timestamp: timeOf(line, now), message })),
  );
  const batches: LogEvent[][] = [];
  let bytes = Infinity;
  for (const event of events.sort((a, b) => a.timestamp - b.timestamp)) {
    const size = Buffer.byteLength(event.message) + BATCH.bytesPerEvent;
    if (bytes + size > BATCH.bytes || batches.at(-1)?.length === BATCH.events) {
      batches.push([]);
      bytes = 0;
    }
    batches.at(-1)?.push(event);
    bytes += size;
  }
  return batches;
}
