// Importing this starts an endpoint for the test file, with a company's VPC and hosted zones in it.

import { flatten } from '../../../lib/resources/network/ip-permissions';
import type { Clients } from '../../../local-cloud/endpoint/clients';
import { type Account, beyond, listAccount } from '../../support/account';
import { startEndpoint, type TestEndpoint } from '../../support/endpoint';
import { destroy, drift, eventually, hostedZone, TIME_SCALE, theirVpc } from './fixtures';

export let endpoint: TestEndpoint;
export let aws: Clients;
export let theirs: Awaited<ReturnType<typeof theirVpc>>;
export let zoneId: string;
export let privateZoneId: string;
let before: Account;

export const added = async () => beyond(await listAccount(), before);
export const tagsOf = ({ Tags }) => Object.fromEntries(Tags.map(({ Key, Value }) => [Key, Value]));
export const settled = (record) => eventually(async () => expect(await drift(record)).toEqual([]));

export async function rulesOf(record, role) {
  const { SecurityGroups } = await aws.ec2.describeSecurityGroups({
    GroupIds: [record.state[`security-group/${role}`].id],
  });
  return flatten(SecurityGroups[0].IpPermissions);
}

export async function expectCleanDelete(record, options?) {
  await destroy(record, options);
  const after = await listAccount();
  expect(beyond(after, before)).toEqual({});
  expect(beyond(before, after)).toEqual({});
}

/** Later comparisons are with the account as it is now. */
export async function markAccount() {
  before = await listAccount();
}

beforeAll(async () => {
  endpoint = await startEndpoint({ timeScale: TIME_SCALE, shortPages: true });
  aws = endpoint.context.aws;
  theirs = await theirVpc(aws);
  zoneId = await hostedZone(aws, 'example.com');
  privateZoneId = await hostedZone(aws, 'corp.example', theirs.vpcId);
});
beforeEach(markAccount);
afterEach(() => endpoint.setFaults([]));
afterAll(() => endpoint.stop());
