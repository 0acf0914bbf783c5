// Source: SDK AssumeRole, for the limits.
import { randomBytes } from 'node:crypto';
import { SESSION_MARK } from '../../endpoint/call';
import { AwsError, editXml } from '../../endpoint/reply';
import { guard, type RuleSet } from '../../endpoint/rule';
import { elements } from '../../endpoint/xml';

const MAX_POLICY = 2_048;
const MIN_SECONDS = 900;

export const sessions: RuleSet = () => [
  guard('sts', ['AssumeRole'], ({ params: { RoleSessionName = '', Policy = '', DurationSeconds = MIN_SECONDS } }) => {
    const problem =
      (!/^[\w+=,.@-]{2,64}$/.test(RoleSessionName) && 'roleSessionName') ||
      (Policy.length > MAX_POLICY && 'policy') ||
      (Number(DurationSeconds) < MIN_SECONDS && 'durationSeconds');
    if (problem) throw new AwsError('ValidationError', `Value at '${problem}' failed to satisfy constraint`);
  }),
  {
    service: 'sts',
    actions: ['AssumeRole'],
    // A session's calls stay its opener's: the key names the caller, and the token the process that a `crash` kills.
    handle: async (call, next) =>
      editXml(await next(call), (result) => {
        for (const credentials of elements(result, 'Credentials')) {
          credentials.AccessKeyId = `${call.caller}${SESSION_MARK}${randomBytes(6).toString('hex')}`;
          credentials.SessionToken = call.headers['x-amz-security-token']?.toString() ?? 'local';
        }
      }),
  },
];
