// The kinds of value that several sections share.
import * as z from 'zod';
import { canonicalCidr, isCidr, parseCidr } from '../values/cidr';
import { DURATION, isDuration, seconds } from '../values/durations';
import { LIMITS } from '../values/limits';

const LABEL = '[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?';
export const DNS_NAME = new RegExp(`^${LABEL}(?:\\.${LABEL})*$`);

/** `expected` completes the sentence "… is not". */
export const matching = (pattern: RegExp, expected: string): z.ZodString => z.string().regex(pattern, expected);

/** One line that is safe to print: no control characters, and none that reorder or break text. */
export const line = (maxLength: number): z.ZodString =>
  z
    .string()
    .max(maxLength)
    .refine(
      (text) => !/[\p{Cc}\p{Cs}\u2028\u2029\u202a-\u202e\u2066-\u2069]/u.test(text),
      'must be one line, without control characters',
    );

/** A script or a file's content. It is only ever written to a file, so all but NUL is kept. */
export const fileText = z.string().refine((text) => !text.includes('\0'), 'must not hold a NUL character');

export const dnsLabel = matching(
  new RegExp(`^${LABEL}$`),
  'a name of up to 63 lower-case letters, digits and inner hyphens',
);
export const dnsName = matching(
  DNS_NAME,
  'a DNS-style name: lower-case letters, digits and inner hyphens, in parts of up to 63 characters between dots',
);

export const awsId = (prefix: string): z.ZodString =>
  matching(new RegExp(`^(?:${prefix})-[0-9a-z]{1,32}$`), `an id such as ${prefix.split('|')[0]}-0abc1234`);

export const region = matching(/^[a-z]{2,4}(?:-[a-z]{1,20}){1,2}-\d{1,2}$/, 'a region such as us-east-1');
export const zone = matching(
  /^[a-z]{2,4}(?:-[a-z]{1,20}){1,2}-\d{1,2}(?:-[a-z0-9-]{1,20})?[a-z]$/,
  'an availability zone such as us-east-1a',
);
export const instanceType = matching(/^[a-z][a-z0-9-]{0,20}\.[a-z0-9-]{1,20}$/, 'an instance type such as t3.medium');

const iamArn = (kind: string, example: string): z.ZodString =>
  matching(
    new RegExp(`^arn:aws[a-z-]*:iam::(?:\\d{12}|aws):${kind}/[\\w+=,.@/-]{1,600}$`),
    `an ARN such as ${example}`,
  );
export const policyArn = iamArn('policy', 'arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess');
export const roleArn = iamArn('role', 'arn:aws:iam::123456789012:role/app');

export const kubernetesVersion = matching(
  /^v?\d{1,2}\.(?:0|[1-9]\d{0,2})(?:\.(?:0|[1-9]\d{0,2}))?$/,
  'a version such as "1.37" or "1.37.1"',
).overwrite((text) => text.replace(/^v/, ''));

export const kmsKey = matching(/^[\w:/-]{1,300}$/, "a KMS key's id, ARN or alias");

export const HTTPS_URL = /^https:\/\/[A-Za-z0-9.-]+(?::\d{1,5})?(?:[/?][\w.~%+=&?:@,/-]*)?$/;
export const S3_URL = /^s3:\/\/[a-z0-9][a-z0-9.-]{1,61}[a-z0-9](?:\/[\w.+=@/-]*)?$/;

/** Adds a message about the value as a whole. */
export function refuse(context: z.RefinementCtx, message: string, path: PropertyKey[] = []): void {
  context.addIssue({ code: 'custom', message, path });
}

export function cidrProblem(text: string, shortest: number, longest: number): string | undefined {
  if (!isCidr(text)) return `"${text}" is not an IPv4 range such as 10.0.0.0/16`;
  if (canonicalCidr(text) !== text) return `${text} has host bits set: write ${canonicalCidr(text)}`;
  const { prefix } = parseCidr(text);
  return prefix < shortest || prefix > longest ? `${text} must be from /${shortest} to /${longest} in size` : undefined;
}

export const cidr = (shortest: number, longest: number): z.ZodString =>
  z.string().superRefine((text, context) => {
    const problem = cidrProblem(text, shortest, longest);
    if (problem) refuse(context, problem);
  });

export const duration = (shortest: string, longest: string): z.ZodString =>
  matching(DURATION, 'a duration such as 90s, 15m, 2h or 7d').refine(
    (text) => !isDuration(text) || (seconds(text) >= seconds(shortest) && seconds(text) <= seconds(longest)),
    `must be from ${shortest} to ${longest}`,
  );

/** A list of words in which none comes twice. */
export const setOf = <T extends z.ZodType<string>>(item: T, most: number = LIMITS.entries): z.ZodArray<T> =>
  z
    .array(item)
    .max(most)
    .superRefine((items, context) => {
      items.forEach((each, index) => {
        if (items.indexOf(each) < index) refuse(context, `${each} is listed twice`, [index]);
      });
    });

export const mapOf = (
  key: z.ZodString,
  value: z.ZodString,
  most: number = LIMITS.entries,
): z.ZodRecord<z.ZodString, z.ZodString> =>
  z.record(key, value).refine((map) => Object.keys(map).length <= most, `may have at most ${most} entries`);

export const flagName = matching(/^[a-z][a-z0-9-]{0,79}$/, "a flag's name without its dashes, such as event-ttl");

export const clusterNameSchema = dnsName.max(LIMITS.nameLength);

export const tags = mapOf(line(128).min(1), line(256), LIMITS.tags);
