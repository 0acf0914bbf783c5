// A statement of an IAM policy, in IAM's own words, so that one can be pasted in.
import * as z from 'zod';
import { line, matching, refuse } from './values';

const oneOrMore = <T extends z.ZodType>(item: T): z.ZodUnion<[T, z.ZodArray<T>]> =>
  z.union([item, z.array(item).min(1)]);

const actions = oneOrMore(matching(/^(?:\*|[A-Za-z0-9-]+:[A-Za-z0-9*?]+)$/, 'an action such as s3:GetObject'));
const resources = oneOrMore(matching(/^(?:\*|arn:(?:[^:\s]*:){4}[ -~]+)$/, 'an ARN, or "*"'));
const operator = matching(
  /^(?:For(?:All|Any)Values?:)?(?:String|Numeric|Date|Bool|Binary|IpAddress|NotIpAddress|Arn|Null)[A-Za-z]*$/,
  'a condition operator such as StringEquals',
);
const conditionValues = oneOrMore(line(2048));

const PAIRS = [
  ['Action', 'NotAction'],
  ['Resource', 'NotResource'],
] as const;

export const statementSchema = z
  .strictObject({
    Sid: matching(/^[A-Za-z0-9]{1,128}$/, 'a name of letters and digits')
      .optional()
      .describe("The statement's name."),
    Effect: z.enum(['Allow', 'Deny']).describe('As in IAM.'),
    Action: actions.optional().describe('One action, or a list. Give this or `NotAction`.'),
    NotAction: actions.optional().describe('As in IAM.'),
    Resource: resources.optional().describe('One ARN, or a list. Give this or `NotResource`.'),
    NotResource: resources.optional().describe('As in IAM.'),
    Condition: z
      .record(operator, z.record(line(256).min(1), conditionValues))
      .optional()
      .describe('By operator and key, a value or a list.'),
  })
  .superRefine((statement, context) => {
    for (const [one, other] of PAIRS) {
      if ((statement[one] === undefined) === (statement[other] === undefined))
        refuse(context, `needs either ${one} or ${other}`);
    }
  });
