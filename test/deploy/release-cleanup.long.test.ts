// A cluster of the first release, with what its Kubernetes made, is deleted by today's code under the cleanup role.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { localDown, requireLocalState } from '../../local-cloud';
import { readCallLog } from '../../local-cloud/endpoint/call-log';
import { clientsOf } from '../../local-cloud/endpoint/clients';
import { beyond } from '../support/account';
import { runCli } from '../support/cloud';
import { makeAllAsKubernetes, siteOf } from '../support/kubernetes-made';
import { hasRelease, installRelease, RELEASE } from '../support/release';
import { accountOf, apply, purge, SMALL } from '../support/workflows';

(hasRelease ? test : test.skip)(
  `what Kubernetes made for a cluster of ${RELEASE} is removed in sessions (skipped where the history lacks it)`,
  async () => {
    const home = mkdtempSync(join(tmpdir(), 'slipway-test-'));
    const env = { SLIPWAY_HOME: home, SLIPWAY_TARGET: 'local', CDK_HOME: join(home, 'cdk') };
    try {
      const up = ['local', 'up', '--machines', 'modelled', '--time-scale', '3'];
      expect(await runCli(up, env, home, await installRelease(home))).toMatchObject({ status: 0 });
      const cloud = requireLocalState(home);
      const aws = clientsOf(cloud.awsEndpoint, cloud.region);
      const empty = await accountOf(cloud);
      const site = await siteOf(aws, (await apply(cloud, 'old', SMALL)).clusterId);
      await makeAllAsKubernetes(aws, site);
      const Filters = [{ Name: 'group-name', Values: ['k8s-*'] }];
      const [{ GroupId }] = (await aws.ec2.describeSecurityGroups({ Filters })).SecurityGroups;
      const IpPermissions = [{ IpProtocol: '-1', UserIdGroupPairs: [{ GroupId: site.groupId }] }];
      await aws.ec2.authorizeSecurityGroupIngress({ GroupId, IpPermissions });

      expect(await runCli(['deploy', '--yes'], env, home)).toMatchObject({ status: 0 });
      await purge(cloud, 'old');

      const ofTheDeploy =
        /cdk-hnb659fds|:role\/Slipway-(Cleanup|Stop|Rollout)\w*Role|:policy\/Slipway-\w+RoleOverflowPolicy/;
      const added = Object.values(beyond(await accountOf(cloud), empty)).flat();
      expect(added.filter((item) => !ofTheDeploy.test(JSON.stringify(item)))).toEqual([]);
      const inSession = readCallLog(cloud.callLog).filter(
        ({ caller, session }) => caller === 'Slipway-delete' && session,
      );
      expect([...new Set(inSession.map(({ action }) => action))].sort()).toEqual([
        'DeleteLoadBalancer',
        'DeleteNetworkInterface',
        'DeleteSecurityGroup',
        'DeleteTargetGroup',
        'DeleteVolume',
        'RevokeSecurityGroupIngress',
      ]);
    } finally {
      await localDown(home);
      rmSync(home, { recursive: true, force: true });
    }
  },
  900_000,
);
