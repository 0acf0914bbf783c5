// What a rollout takes and answers.
import * as z from 'zod';
import { duration, kubernetesVersion } from '../spec/sections/values';
import { isSelector, SELECTOR_FORM } from '../spec/selector';
import { isAcceptedVersion, NEWEST_VERSION, OLDEST_VERSION } from '../spec/versions';
import { ROLLOUT_STATUSES, TURN_STATUSES } from '../store/table/records';
import { cause, time } from './health-schema';

export const selector = z.string().max(1024).refine(isSelector, `must be ${SELECTOR_FORM}`);

const asked = {
  waves: z
    .array(selector)
    .min(1)
    .max(10)
    .describe('A selector of labels for each wave. A cluster is in the first that it matches.'),
  kubernetesVersion: kubernetesVersion
    .refine(isAcceptedVersion, `must be from ${OLDEST_VERSION} to ${NEWEST_VERSION}`)
    .optional(),
  updateImage: z.boolean().optional(),
  soak: duration('0s', '7d').optional().describe('The time between two waves. Default: 10m.'),
  maxParallel: z.int().min(1).max(50).optional().describe('How many clusters are updated at once. Default: 3.'),
};

export const rolloutRequest = z
  .strictObject({
    ...asked,
    etag: z
      .string()
      .max(64)
      .optional()
      .describe("A preview's. The start is refused if the waves have other clusters now."),
  })
  .refine(
    ({ kubernetesVersion, updateImage }) => kubernetesVersion ?? updateImage,
    'needs kubernetesVersion or updateImage',
  );

const clusters = z.array(
  z.object({
    name: z.string(),
    wave: z.number().describe('From 1.'),
    status: z
      .enum(TURN_STATUSES)
      .describe('`current` had the change already. `stopped`, `busy` and `deleted` were passed over.'),
    operation: z.string().optional(),
    detail: z.string().optional(),
  }),
);

export const rolloutPreview = z
  .object({
    clusters: clusters.describe(
      'What would become of each if its turn came now. Those that are `waiting` are updated.',
    ),
    soak: z.string(),
    maxParallel: z.number(),
    problems: z.array(z.string()).describe('With any, a start is refused.'),
    etag: z.string(),
  })
  .meta({ id: 'RolloutPreview' });

export const rolloutSummary = z.object({
  id: z.string(),
  status: z.enum(ROLLOUT_STATUSES),
  names: z.string().describe('The pattern of the names that it may reach.'),
  waves: z.array(z.string()),
  kubernetesVersion: z.string().optional(),
  updateImage: z.boolean().optional(),
  soak: z.string(),
  maxParallel: z.number(),
  wave: z.number().describe('The one that it is at, or ended in.'),
  soakUntil: time.optional(),
  requestedBy: z.object({ arn: z.string() }),
  startedAt: time,
  endedAt: time.optional(),
  consoleUrl: z.string().describe('Of its newest execution.'),
  error: cause.optional(),
});

export const rollout = rolloutSummary.extend({ clusters }).meta({ id: 'Rollout' });

export type Rollout = z.infer<typeof rollout>;
export type RolloutPreview = z.infer<typeof rolloutPreview>;
export type RolloutSummary = z.infer<typeof rolloutSummary>;
