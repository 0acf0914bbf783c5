import type { Command } from 'commander';
import type { Conversation, DeploySettings, Target } from '../../deploy';
import { confirm } from '../confirm';
import { list, number } from '../options';
import type { Session } from '../session';

interface DeployFlags extends DeploySettings {
  yes?: boolean;
  bootstrap: boolean;
  synth?: string | true;
}

export function deployCommands(program: Command, session: Session): void {
  program
    .command('deploy')
    .description('create or update the stack in your AWS account; a setting left out keeps its last value')
    .option('-y, --yes', 'do not ask, even on a terminal')
    .option('--synth [folder]', 'only write the template, by default into cdk.out; needs no credentials')
    .option('--no-bootstrap', 'say how to bootstrap the CDK instead of doing it')
    .option('--permissions-boundary <policy>', "the boundary of the stack's own roles")
    .option('--allowed-policies <arns>', 'policies that a spec may attach; * is a wildcard', list)
    .option('--allowed-roles <arns>', 'roles that a spec may use', list)
    .option('--allowed-boundaries <arns>', 'permissions boundaries that a spec may name', list)
    .option('--allowed-buckets <arns>', 'buckets that a spec may read, or copy backups to', list)
    .option('--allowed-zones <ids>', 'the only hosted zones that a spec may use; by default, or if empty, any', list)
    .option('--allowed-secrets <arns>', "secrets that a spec may name for its registries' credentials", list)
    .option('--allowed-statement-boundaries <arns>', 'boundaries within which a spec may write IAM statements', list)
    .option('--sweep-minutes <n>', 'the time between sweeps', number)
    .option('--default-kubernetes-version <version>', 'for specs that name none')
    .option('--existing-table <name>', 'adopt the table that an earlier stack left')
    .option('--existing-bucket <name>', 'adopt its bucket')
    .option('--existing-key <arn>', 'adopt its key')
    .action(async ({ yes, synth: folder, ...settings }: DeployFlags) => {
      const { deploy, synth } = await import('../../deploy');
      if (folder) {
        const template = await synth({ ...settings, stack: session.stack }, folder === true ? undefined : folder);
        return session.output.result({ template }, `Wrote ${template}.`);
      }
      const deployed = await deploy({ ...settings, ...(await destination(session, 'This changes the stack.', yes)) });
      // The stack's output is a name in AWS, where the local cloud does not answer.
      const api = session.target === 'local' ? await session.api() : deployed;
      session.output.result(api, `The API is at ${api.apiUrl}. Next: \`slipway init\`.`);
    });

  program
    .command('undeploy')
    .description('remove the stack, but for its table, bucket and key; refused while clusters exist')
    .option('-y, --yes', 'do not ask, even on a terminal')
    .action(async ({ yes }: { yes?: boolean }) => {
      const { undeploy } = await import('../../deploy');
      const removed = await undeploy(await destination(session, 'This removes the stack.', yes));
      const api = session.target === 'local' && (await session.api());
      session.output.result({ ...removed, ...api }, `Removed the stack ${session.stack} from ${removed.region}.`);
    });
}

async function destination(session: Session, warning: string, yes?: boolean): Promise<Target & Conversation> {
  const local = session.target === 'local';
  if (local) await aimAwsClientsAtLocalCloud(session);
  return {
    stack: session.stack,
    region: local ? (await session.api()).region : session.region,
    progress: (line) => session.output.say(line),
    confirm: async () => {
      await confirm(warning, 'yes', { yes: yes || !process.stdin.isTTY });
      return true;
    },
  };
}

/** These commands call AWS themselves, and with the local target must not find a real account. */
async function aimAwsClientsAtLocalCloud(session: Session): Promise<void> {
  const { awsEndpoint } = (await session.local()).requireLocalState();
  for (const name of Object.keys(process.env)) if (name.startsWith('AWS_')) delete process.env[name];
  Object.assign(process.env, {
    AWS_ENDPOINT_URL: awsEndpoint,
    AWS_ENDPOINT_URL_S3: awsEndpoint,
    AWS_ACCESS_KEY_ID: 'local',
    AWS_SECRET_ACCESS_KEY: 'local',
    AWS_CONFIG_FILE: '/dev/null',
    AWS_SHARED_CREDENTIALS_FILE: '/dev/null',
    AWS_EC2_METADATA_DISABLED: 'true',
    AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true',
    CDK_S3_FORCE_PATH_STYLE: '1',
  });
}
