// A cluster's resources without its workflows, so that a test drives the machines itself.
import { randomUUID } from 'node:crypto';
import { setTimeout as delay } from 'node:timers/promises';
import { preflight } from '../../../lib/inspect/preflight';
import { AGENT_PATH, COMMAND_ID_PATTERN } from '../../../lib/protocol/commands';
import { instanceArn, keys } from '../../../lib/protocol/layout';
import { wantedResources } from '../../../lib/resources';
import { Bucket } from '../../../lib/store/bucket/bucket';
import { converge, createTestBucket, recordOf, testStack } from '../../support/resources';

export async function eventually(check, seconds = 60) {
  const deadline = Date.now() + seconds * 1000;
  for (let pause = 20; ; pause = Math.min(500, pause * 1.5)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
    await delay(pause);
  }
}

export async function prepareAccount({ context: { aws } }) {
  // Local machines do not run the bundle that they are given, so any file will do.
  process.env.SLIPWAY_AGENT_BUNDLE = __filename;
  await createTestBucket();
  const everything = { Version: '2012-10-17', Statement: [{ Effect: 'Allow', Action: '*', Resource: '*' }] };
  await aws.iam.createPolicy({ PolicyName: 'slipway-boundary', PolicyDocument: JSON.stringify(everything) });
  const document = {
    schemaVersion: '2.2',
    parameters: { id: { type: 'String', allowedPattern: COMMAND_ID_PATTERN } },
    mainSteps: [
      { action: 'aws:runShellScript', name: 'agent', inputs: { runCommand: [`${AGENT_PATH} run {{ id }}`] } },
    ],
  };
  const Content = JSON.stringify(document);
  await aws.ssm.createDocument({ Name: testStack.commandDocument, DocumentType: 'Command', Content });
}

export async function launchCluster({ context: { aws } }, spec) {
  const record = recordOf(spec);
  const bucket = new Bucket(testStack.bucket);
  const { resolved, problems } = await preflight({ ...record, stack: testStack, bucket });
  expect(problems).toEqual([]);
  record.resolved = resolved;
  await converge(wantedResources, record);

  const instancesOf = async (group) => {
    const AutoScalingGroupNames = [record.state[`instance-group/${group}`].id];
    const [found] = (await aws.autoScaling.describeAutoScalingGroups({ AutoScalingGroupNames })).AutoScalingGroups;
    const serving = found.Instances.filter(
      (one) => one.LifecycleState === 'InService' && one.HealthStatus === 'Healthy',
    );
    return serving.map(({ InstanceId }) => InstanceId);
  };
  const reportOf = (instanceId) => bucket.readJson(keys.boot(record.id, instanceArn(testStack, instanceId)));

  return {
    record,
    bucket,
    converge: () => converge(wantedResources, record),
    instancesOf,
    reportOf,
    /** Waits until all of a group's machines report this status, and gives their reports. */
    booted: (group, status = 'done', seconds = 60) =>
      eventually(async () => {
        const reports = await Promise.all((await instancesOf(group)).map(reportOf));
        if (reports.length > 0 && reports.every((report) => report?.status === status)) return reports;
        throw new Error(`${group} is not ${status}: ${JSON.stringify(reports)}`);
      }, seconds),
    async terminate(...groups) {
      const InstanceIds = (await Promise.all(groups.map(instancesOf))).flat();
      await aws.ec2.terminateInstances({ InstanceIds });
      return InstanceIds;
    },
    /** The workflows drain a machine and then release it. Here nothing does, so the hook goes. */
    async removeHooks(group) {
      const AutoScalingGroupName = record.state[`instance-group/${group}`].id;
      const { LifecycleHooks } = await aws.autoScaling.describeLifecycleHooks({ AutoScalingGroupName });
      for (const { LifecycleHookName } of LifecycleHooks) {
        await aws.autoScaling.deleteLifecycleHook({ AutoScalingGroupName, LifecycleHookName });
      }
    },
    async command(verb, args = {}, { member = 'control-plane-1', lease = undefined } = {}) {
      const id = randomUUID();
      await bucket.writeJson(keys.commandRequest(record.id, id), { formatVersion: 1, id, verb, args, lease });
      const [InstanceId] = await instancesOf(member);
      const { Command } = await aws.ssm.sendCommand({
        DocumentName: testStack.commandDocument,
        InstanceIds: [InstanceId],
        Parameters: { id: [id] },
      });
      await eventually(async () => {
        const invocation = await aws.ssm.getCommandInvocation({ CommandId: Command.CommandId, InstanceId });
        expect(invocation).toMatchObject({ Status: 'Success' });
      }, 120);
      return bucket.readJson(keys.commandResult(record.id, id));
    },
    async targetStates() {
      const TargetGroupArn = record.state['target-group/public'].id;
      const { TargetHealthDescriptions } = await aws.elbv2.describeTargetHealth({ TargetGroupArn });
      return TargetHealthDescriptions.map(({ TargetHealth }) => TargetHealth.State).sort();
    },
    async restoreFrom(backupId) {
      const settings = await bucket.readJson(keys.settings(record.id));
      const generation = settings.generation + 1;
      await bucket.writeJson(keys.settings(record.id), { ...settings, generation, restoreFrom: { backupId } });
    },
  };
}
