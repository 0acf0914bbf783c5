import { startFleet } from '../support/fleet';
import { apply, clusterNow, SMALL } from '../support/workflows';

test('members get the right to ship their audit log with the setting, and keep it for the end of the log', async () => {
  const fleet = await startFleet({ timeScale: 10 });
  const mayShip = async (api) => {
    await apply(fleet, 'a', { ...SMALL, api });
    const RoleName = `${(await clusterNow(fleet, 'a')).id}-control-plane`;
    const [PolicyName] = (await fleet.aws.iam.listRolePolicies({ RoleName })).PolicyNames;
    return (await fleet.aws.iam.getRolePolicy({ RoleName, PolicyName })).PolicyDocument.includes('PutLogEvents');
  };
  try {
    expect([await mayShip({}), await mayShip({ auditLogs: {} }), await mayShip({})]).toEqual([false, true, true]);
  } finally {
    await fleet.stop();
  }
}, 600_000);
