// Deleting among neighbours, through the deployed workflows on modelled machines.

import { beyond } from '../support/account';
import { aws, belongingTo, cloud, executionsOf, expectClosed, inject, LONG, put, small } from '../support/failures';
import { makeAllAsKubernetes, siteOf } from '../support/kubernetes-made';
import { step } from '../support/story';
import { accountOf, clusterNow, ended, expectAccount, http, purge, start, until } from '../support/workflows';

let shop;
let neighbour;
let withKops;
let foreignGroupId;

/** A kOps cluster's tags hold its name, where Slipway's hold its id. */
async function kopsCluster(name: string) {
  const Tags = [
    { Key: 'KubernetesCluster', Value: name },
    { Key: `kubernetes.io/cluster/${name}`, Value: 'owned' },
  ];
  const tagged = (ResourceType) => ({ TagSpecifications: [{ ResourceType, Tags }] });
  const { VpcId } = (await aws.ec2.createVpc({ CidrBlock: '172.20.0.0/16', ...tagged('vpc') })).Vpc;
  const { Subnet } = await aws.ec2.createSubnet({ VpcId, CidrBlock: '172.20.0.0/24', ...tagged('subnet') });
  const group = { VpcId, GroupName: `nodes.${name}`, Description: 'nodes', ...tagged('security-group') };
  const { GroupId } = await aws.ec2.createSecurityGroup(group);
  await makeAllAsKubernetes(aws, { owner: name, vpcId: VpcId, subnetId: Subnet.SubnetId, groupId: GroupId });
}

test(
  'a delete among neighbours is blocked, finishes, touches neither of them, and frees its name',
  async () => {
    await step('two clusters come up side by side, next to a kOps cluster with the name of one', async () => {
      await kopsCluster('shop');
      withKops = await until(async () => {
        const account = await accountOf(cloud);
        return !/provisioning|creating/.test(JSON.stringify(account)) && account;
      });
      [shop, neighbour] = await Promise.all(['shop', 'shop-2'].map(async (name) => ended(cloud, await put(name))));
      expect([shop.status, neighbour.status]).toEqual(['succeeded', 'succeeded']);
    });

    await step(
      "a delete removes what Kubernetes made, and names and leaves someone else's resource that blocks it",
      async () => {
        const site = await siteOf(aws, shop.clusterId);
        await makeAllAsKubernetes(cloud.clients, site);
        const group = { VpcId: site.vpcId, GroupName: 'database', Description: 'Of another team' };
        foreignGroupId = (await aws.ec2.createSecurityGroup(group)).GroupId;
        // The listing hides the classic load balancer when its turn comes, and at the first listing after that.
        const hidden = {
          service: 'elasticloadbalancing',
          action: 'DescribeLoadBalancers',
          containing: 'Version=2012-06-01',
        };
        const mend = await inject({ ...hidden, when: 'empty', times: 2 });

        const deletion = await ended(cloud, await start(cloud, 'DELETE', '/clusters/shop?purge=true'));
        await mend();
        await expectClosed(deletion, 'failed', 'BlockedByForeignResource');
        expect(deletion.error.message).toMatch(
          new RegExp(`^The VPC ${site.vpcId} cannot be deleted.*${foreignGroupId}\\.$`),
        );
        expect(await executionsOf(deletion)).toMatchObject([{ status: 'FAILED' }]);
        expect(Object.keys(await belongingTo(shop.clusterId)).sort()).toEqual(['objects', 'vpcs']);
        expect((await aws.ec2.describeSecurityGroups({ GroupIds: [foreignGroupId] })).SecurityGroups).toHaveLength(1);
        expect((await http(cloud, 'PUT', '/clusters/shop', small('shop'))).status).toBe(409);
      },
    );

    await step('once the blocker has gone the delete finishes, and neither neighbour has been touched', async () => {
      await aws.ec2.deleteSecurityGroup({ GroupId: foreignGroupId });
      await purge(cloud, 'shop');
      expect(await belongingTo(shop.clusterId)).toEqual({});
      expect(beyond(withKops, await accountOf(cloud))).toEqual({});
      await until(async () => (await http(cloud, 'GET', '/clusters/shop-2/validation')).body.valid);
      const touched = cloud
        .calls()
        .filter(({ caller, action }) => caller === 'Slipway-delete' && !/^(Describe|Get|List)/.test(action));
      const theirs = JSON.stringify(await belongingTo(neighbour.clusterId)).match(
        /\b(vpc|subnet|sg|eni|vol|i|lt|igw|rtb)-[0-9a-f]{8,}/g,
      );
      expect([neighbour.clusterId, ...theirs].filter((id) => JSON.stringify(touched).includes(id))).toEqual([]);
    });

    await step('the name starts clean when it is used again', async () => {
      const again = await ended(cloud, await put('shop'));
      expect(again).toMatchObject({ kind: 'create', status: 'succeeded' });
      expect(again.clusterId).not.toBe(shop.clusterId);
      expect(JSON.stringify(await clusterNow(cloud, 'shop'))).not.toContain(shop.clusterId);
      const backups = JSON.stringify((await http(cloud, 'GET', '/clusters/shop/backups')).body);
      expect(backups).toContain(again.clusterId);
      expect(backups).not.toContain(shop.clusterId);

      await Promise.all([purge(cloud, 'shop'), purge(cloud, 'shop-2')]);
      await expectAccount(cloud, withKops);
    });
  },
  4 * LONG,
);
