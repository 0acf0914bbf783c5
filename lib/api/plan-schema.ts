// What a plan says.
import * as z from 'zod';

export const fieldProblem = z.object({ path: z.string(), message: z.string(), line: z.number().optional() });

export const plan = z
  .object({
    changes: z.array(
      z.object({ action: z.string(), resource: z.string(), key: z.string(), detail: z.string().optional() }),
    ),
    monthlyCostUsd: z.number().describe('The sum of the items whose price is known.'),
    cost: z.array(
      z.object({ item: z.string(), quantity: z.number(), monthlyUsd: z.number().nullable(), source: z.string() }),
    ),
    problems: z.array(fieldProblem),
    unchecked: z.array(z.string()).describe('Checks that could not be made, and why. They do not block.'),
    notes: z.array(z.string()),
  })
  .meta({ id: 'Plan' });

export type Plan = z.infer<typeof plan>;
