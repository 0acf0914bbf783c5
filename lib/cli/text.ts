// Text for people. Names, tags and machines' messages come from outside, so none of it may steer the terminal.

const STEERING = /[^\P{Cc}\n\t]|[\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;

/** Writes control characters as JSON does. Line feeds and tabs stay, and valid JSON keeps its meaning. */
export function inert(text: string): string {
  return text.replace(STEERING, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

export function oneLine(text: string): string {
  return inert(text.replace(/\s*[\r\n\t]\s*/g, ' '));
}

export function table(rows: (string | number | boolean)[][]): string {
  const cells = rows.map((row) => row.map((cell) => oneLine(String(cell))));
  const widths = (cells[0] ?? []).map((_, column) => Math.max(...cells.map((row) => row[column]?.length ?? 0)));
  const line = (row: string[]): string => row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join('  ');
  return cells.map((row) => line(row).trimEnd()).join('\n');
}

/** From a time until another, or until now: `42s`, `3m05s`, `2h10m`, `6d04h`. */
export function elapsed(from: string, until?: string): string {
  const total = Math.max(0, Math.round(((until ? Date.parse(until) : Date.now()) - Date.parse(from)) / 1000));
  const rest = (seconds: number, unit: number): string => String(Math.floor(seconds / unit)).padStart(2, '0');
  if (total < 60) return `${total}s`;
  if (total < 3600) return `${Math.floor(total / 60)}m${rest(total % 60, 1)}s`;
  if (total < 86_400) return `${Math.floor(total / 3600)}h${rest(total % 3600, 60)}m`;
  return `${Math.floor(total / 86_400)}d${rest(total % 86_400, 3600)}h`;
}

export function size(bytes: number): string {
  if (bytes < 1024) return `${bytes} B`;
  return bytes < 1024 ** 2 ? `${(bytes / 1024).toFixed(1)} KiB` : `${(bytes / 1024 ** 2).toFixed(1)} MiB`;
}
