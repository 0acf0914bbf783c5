// What a plan says.
import * as z from 'zod';

export const fieldProblem = z.object({ path: z.string(), message: z.string(), line: z.number().optional() });

export const plan = z
  .object({
    hasChanges: z.boolean().describe('False only if an apply would do nothing at all.'),
    specChanges: z
      .array(z.object({ path: z.string(), from: z.unknown(), to: z.unknown() }))
      .describe('How the spec differs from the stored one, with `null` for no value. Empty for a new cluster.'),
    changes: z
      .array(z.object({ action: z.string(), resource: z.string(), key: z.string(), detail: z.string().optional() }))
      .describe('What changes in AWS.'),
    machines: z
      .array(
        z.object({
          id: z.string(),
          group: z.string(),
          action: z.enum(['replace', 'restart', 'remove']),
          reason: z.string(),
        }),
      )
      .describe('What happens to machines that run now.'),
    newMachines: z
      .array(z.object({ group: z.string(), count: z.number() }))
      .describe('What the groups of an existing cluster launch to reach their sizes.'),
    apiOutage: z.boolean().describe('Whether the Kubernetes API will be down for a time.'),
    addons: z.array(z.object({ name: z.string(), action: z.enum(['install', 'update']) })),
    takenAway: z
      .array(z.object({ kind: z.enum(['access', 'addon', 'object']), name: z.string(), detail: z.string() }))
      .describe('The rights, ways in, add-ons and objects of manifests that the cluster loses.'),
    pending: z.array(z.string()).describe('What else an apply sees to, such as an operation that did not finish.'),
    upgradeChecks: z
      .array(z.object({ kind: z.enum(['api', 'flag', 'budget']), name: z.string(), detail: z.string() }))
      .describe(
        'Before an upgrade: removed APIs in use, flags that the target lacks, and budgets that allow no eviction.',
      ),
    monthlyCostUsd: z
      .number()
      .describe('The sum of the items whose price is known, under the schedule if there is one.'),
    monthlyCostAsleepUsd: z.number().describe('The same for a month in which the cluster stays stopped.'),
    monthlyCostChangeUsd: z.number().describe('Against the stored spec, at the same prices.'),
    cost: z.array(
      z.object({ item: z.string(), quantity: z.number(), monthlyUsd: z.number().nullable(), source: z.string() }),
    ),
    problems: z.array(fieldProblem),
    unchecked: z.array(z.string()).describe('Checks that could not be made, and why. They do not block.'),
    notes: z.array(z.string()),
    etag: z.string().describe('Send it as `If-Match` with the PUT, which is then refused if the cluster has changed.'),
  })
  .meta({ id: 'Plan' });

export type Plan = z.infer<typeof plan>;
