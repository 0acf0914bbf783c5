const UNIT_SECONDS: Record<string, number> = { d: 86_400, h: 3600, m: 60, s: 1 };

export const DURATION = /^(?=.)(\d{1,4}d)?(\d{1,5}h)?(\d{1,6}m)?(\d{1,8}s)?$/;

export function isDuration(text: string): boolean {
  return DURATION.test(text);
}

/** Reads `90s`, `15m`, `1h30m` or `7d`. */
export function seconds(duration: string): number {
  if (!isDuration(duration)) throw new RangeError(`"${duration}" is not a duration such as 90s, 15m, 2h or 7d.`);
  const parts = duration.match(/\d+[dhms]/g) ?? [];
  return parts.reduce((sum, part) => sum + Number.parseInt(part, 10) * (UNIT_SECONDS[part.slice(-1)] ?? 0), 0);
}

export const ageInSeconds = (time: string, now: Date = new Date()): number => (now.getTime() - Date.parse(time)) / 1000;
