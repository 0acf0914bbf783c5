// The parts of answers that tell of a cluster's health.
import * as z from 'zod';
import { HEALTH_STATES } from '../health';

export const time = z.string().meta({ format: 'date-time' });
export const cause = z.object({ code: z.string(), message: z.string(), hint: z.string() }).meta({ id: 'Cause' });

export const statusAt = time
  .optional()
  .describe("Of the oldest member's status that the check believed. If it believed none, of the newest that there is.");

export const etcdSpace = z
  .object({
    quotaBytes: z.number(),
    members: z.array(
      z.object({
        name: z.string(),
        sizeBytes: z.number().describe('What counts against the quota.'),
        inUseBytes: z.number().describe('What defragmenting would leave.'),
      }),
    ),
    alarms: z.array(z.string()),
  })
  .meta({ id: 'EtcdSpace' });

export const health = z
  .object({
    state: z
      .enum(HEALTH_STATES)
      .describe(
        '`changing` during an operation. `unknown` if the last check is too old, or older than a change. `stopped` is no fault.',
      ),
    summary: z.string().describe('Why it has that state. Of an invalid cluster, the likeliest cause.'),
    failures: z.number(),
    warnings: z.number(),
    checkedAt: time.optional().describe('Absent if no check stands behind the state.'),
    statusAt,
    newestBackupAt: time.optional().describe('Absent if none is known, which does not mean that there is none.'),
    lastFailure: z
      .object({
        operation: z.string(),
        kind: z.string(),
        status: z.enum(['failed', 'cancelled']),
        endedAt: time,
        error: cause,
      })
      .optional()
      .describe('The last operation that did not succeed, until a later one makes up for it.'),
    next: z.string().optional().describe('The command line to run next.'),
  })
  .meta({ id: 'Health' });
