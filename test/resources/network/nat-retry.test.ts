// With AWS's latencies, so that a gateway is still pending when its routes are made.
import { changesAmong } from '../../../lib/inspect/validation/changes';
import { networkResources } from '../../../lib/resources/network';
import { beyond, listAccount } from '../../support/account';
import { startEndpoint, type TestEndpoint } from '../../support/endpoint';
import { contextOf, converge, recordOf, tearDown } from '../../support/resources';
import { resolve } from './fixtures';

const timeScale = 70;
const pace = { secondMs: 1000 / timeScale };
const fails = (error, more = {}) => ({ service: 'ec2', action: 'CreateNatGateway', when: 'later', error, ...more });

let endpoint: TestEndpoint;

beforeAll(async () => {
  endpoint = await startEndpoint({ latency: 'aws', timeScale });
});
afterAll(() => endpoint.stop());

test('a NAT gateway that fails inside AWS is made again, and the routes lead to the one that works', async () => {
  const [before, record] = [await listAccount(), await resolve(recordOf())];
  endpoint.setFaults([fails('InternalError', { times: 1 }), fails('InvalidAllocationID.NotFound', { times: 1 })]);
  const { notes } = await converge(networkResources, record, pace);
  expect(notes).toEqual([expect.stringContaining('InternalError'), expect.stringContaining('NotFound')]);
  expect(beyond(await listAccount(), before).natGateways).toMatchObject([{ State: 'available' }]);
  expect(await changesAmong(networkResources, contextOf(record))).toEqual([]);
  await tearDown(networkResources, record, pace);
  expect(beyond(await listAccount(), before)).toEqual({});
});

test.each([
  ['InternalError', 3],
  ['InsufficientFreeAddressesInSubnet', 1],
])("one that always fails with %s is tried %s times, and the apply fails in AWS's words", async (code, tries) => {
  const record = await resolve(recordOf());
  const start = endpoint.calls().length;
  endpoint.setFaults([fails(code, { message: 'As AWS puts it.' })]);
  await expect(converge(networkResources, record, pace)).rejects.toMatchObject({
    code: 'NatGatewayFailed',
    message: expect.stringContaining(`${code}: As AWS puts it.`),
  });
  expect(endpoint.calls().filter(({ fault }, index) => fault && index >= start)).toHaveLength(tries);
});
