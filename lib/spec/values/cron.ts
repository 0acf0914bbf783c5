// Cron lines in a time zone. A time that daylight saving skips fires when the clocks change, and one that it repeats fires once.
import { Cron } from 'croner';
import { messageOf } from '../../failure';

const FIELDS = 'minute, hour, day of the month, month and day of the week';

export const cronOf = (line: string, timeZone: string): Cron => new Cron(line, { mode: '5-part', timezone: timeZone });

export function cronProblem(line: string): string | undefined {
  if (!/^\s*[^\s:]+(?:\s+[^\s:]+){4}\s*$/.test(line))
    return `must be a cron line such as "0 20 * * 1-5", with five fields: ${FIELDS}`;
  try {
    return cronOf(line, 'UTC').nextRun() ? undefined : `"${line}" names a day that never comes`;
  } catch (error) {
    return `"${line}" is not a cron line: ${messageOf(error).replace(/^CronPattern: /, '')}`;
  }
}

export function isTimeZone(name: string): boolean {
  try {
    // Later releases of Node.js also take an offset, which would not follow daylight saving.
    return /^[A-Za-z]/.test(new Intl.DateTimeFormat('en', { timeZone: name }).resolvedOptions().timeZone);
  } catch {
    return false;
  }
}

/** At or before `now`. */
export function lastFiring(line: string, timeZone: string, now: Date): Date | undefined {
  return cronOf(line, timeZone).previousRuns(1, new Date(now.getTime() + 1))[0];
}

export function nextFiring(line: string, timeZone: string, after: Date): Date | undefined {
  return cronOf(line, timeZone).nextRun(after) ?? undefined;
}
