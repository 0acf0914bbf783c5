// The job that ships the audit log, when its setting is removed.
import { followAuditSetting, keepShipping, shippingProblem } from '../../lib/agent/audit';
import { Files } from '../../lib/agent/base/files';
import { paths } from '../../lib/agent/base/paths';
import { identity, memberConfig, serve, temporaryFolder } from './fixtures';

test('a call that fails after the setting was removed leaves no problem in the status', async () => {
  const files = new Files(temporaryFolder());
  const host = { startJobs: async () => {} };
  const agent = { files, host, identity, config: memberConfig(), alone: (_name, work) => work() };
  const set = async (auditLogs?: object) => {
    await files.write(paths.componentSettings, JSON.stringify({ values: { auditLogs } }));
    await followAuditSetting(agent);
  };
  process.env.AWS_ENDPOINT_URL = await serve(async (_request, reply) => {
    await set(undefined);
    reply.writeHead(400).end(JSON.stringify({ __type: 'AccessDeniedException', message: 'not allowed' }));
  });
  await files.write(`${paths.auditLogs}/audit.log`, '{}\n');
  await set({ logGroup: '/slipway/Slipway/demo/demo-abc123' });

  await keepShipping(agent);
  await followAuditSetting(agent);
  expect(await shippingProblem(agent)).toBeUndefined();
}, 30_000);
