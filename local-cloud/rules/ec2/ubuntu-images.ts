// Source: Canonical's public SSM parameters. The ids are stand-ins, which the moto patch ec2_records.py registers.
import { editJson, jsonReply } from '../../endpoint/reply';
import type { RuleSet } from '../../endpoint/rule';

const NAME =
  /^\/aws\/service\/canonical\/ubuntu\/server\/(24|26)\.04\/stable\/current\/(amd64|arm64)\/hvm\/ebs-gp3\/ami-id$/;

function parameterOf(name: unknown, region: string): object | undefined {
  const [Name, year, architecture] = NAME.exec(String(name)) ?? [];
  if (!Name) return undefined;
  const Value = `ami-${`${year}04${architecture === 'amd64' ? 0 : 1}`.padStart(17, '0')}`;
  return { Name, Value, Type: 'String', DataType: 'text', Version: 1, ARN: `arn:aws:ssm:${region}::parameter${Name}` };
}

export const ubuntuImages: RuleSet = () => [
  {
    service: 'ssm',
    actions: ['GetParameter'],
    async handle(call, next) {
      const Parameter = parameterOf(call.json.Name, call.region);
      return Parameter ? jsonReply({ Parameter }) : next(call);
    },
  },
  {
    service: 'ssm',
    actions: ['GetParameters'],
    handle: async (call, next) =>
      editJson<{ Parameters: object[]; InvalidParameters: string[] }>(await next(call), (result) => {
        result.Parameters.push(...result.InvalidParameters.flatMap((name) => parameterOf(name, call.region) ?? []));
        result.InvalidParameters = result.InvalidParameters.filter((name) => !NAME.test(name));
      }),
  },
];
