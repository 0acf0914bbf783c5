import * as z from 'zod';
import { cronProblem, isTimeZone } from '../values/cron';
import { duration, line, refuse } from './values';

const cronLine = line(200).superRefine((text, context) => {
  const problem = cronProblem(text);
  if (problem) refuse(context, problem);
});

const timeZone = line(64)
  .refine(isTimeZone, 'must be the name of a time zone, such as Europe/Paris or UTC')
  .default('UTC')
  .describe('The time zone of the cron lines, such as `Europe/Paris`.');

export const scheduleSchema = z.strictObject({
  stop: cronLine.optional().describe('When to stop the cluster, as a cron line such as `0 20 * * 1-5`.'),
  start: cronLine.optional().describe('When to start it.'),
  timeZone,
});

export const maintenanceSchema = z.strictObject({
  start: cronLine.describe('When a window opens, as a cron line such as `0 2 * * 6`.'),
  length: duration('1m', '7d').default('4h').describe('For how long after that an update may begin.'),
  timeZone,
  autoUpdate: z
    .enum(['image', 'patch'])
    .default('image')
    .describe('`image` moves to the newest image. `patch` also moves to the newest patch release of Kubernetes.'),
});
