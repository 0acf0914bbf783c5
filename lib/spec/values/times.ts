// The time that a restore goes back to, as people and programs write it.
import * as z from 'zod';

export const LATEST = 'latest';

const RFC_3339 = z.iso.datetime({ offset: true });

/** Gives `latest`, or the time in UTC. RFC 3339 allows small letters, and a space between the date and the time. */
export const restoreTime = z
  .string()
  .max(64)
  .transform((text, context) => {
    const time = text.trim().toUpperCase().replace(' ', 'T');
    if (time === LATEST.toUpperCase()) return LATEST;
    if (RFC_3339.safeParse(time).success) return new Date(time).toISOString();
    const lacksZone = RFC_3339.safeParse(`${time}Z`).success;
    const message = lacksZone
      ? `names no time zone: add Z for UTC, or an offset such as +01:00`
      : 'must be `latest`, or a time in RFC 3339 such as 2027-01-31T14:05:00Z';
    context.addIssue({ code: 'custom', message });
    return z.NEVER;
  });
