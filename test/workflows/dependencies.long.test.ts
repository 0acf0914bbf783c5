// Clusters that lose an image or a KMS key while their machines, which are modelled, run on.
import { KMS } from '@aws-sdk/client-kms';
import { type Fleet, startFleet, withWorkers } from '../support/fleet';
import { apply, clusterNow } from '../support/workflows';

jest.setTimeout(300_000);

let fleet: Fleet;
let kms: KMS;
beforeAll(async () => {
  fleet = await startFleet();
  kms = new KMS(fleet.aws.config);
});
afterAll(() => fleet?.stop());

const newKey = async () => (await kms.createKey({})).KeyMetadata;
const failuresOf = async (name) => (await fleet.validation(name)).failures;
const phaseOf = async (name) => (await clusterNow(fleet, name)).phase;
const failure = (kind, name, words) => ({ kind, name, message: expect.stringMatching(words) });

test("a volume's key, or the stack's, that is pending deletion or disabled is a failure until that is undone", async () => {
  const [etcd, root] = [await newKey(), await newKey()];
  await kms.createAlias({ AliasName: 'alias/etcd', TargetKeyId: etcd.KeyId });
  const controlPlane = { etcdVolume: { kmsKeyId: 'alias/etcd' } };
  await apply(fleet, 'keys', withWorkers([{ volumeKmsKeyId: root.Arn }], { controlPlane }));

  await kms.scheduleKeyDeletion({ KeyId: etcd.KeyId });
  await kms.disableKey({ KeyId: root.KeyId });
  await kms.disableKey({ KeyId: fleet.stack.keyArn });
  const failures = await failuresOf('keys').finally(() => kms.enableKey({ KeyId: fleet.stack.keyArn }));
  expect(failures).toEqual([
    failure('Key', fleet.stack.keyArn, /is disabled .*backups/),
    failure('Key', etcd.Arn, /is pending deletion on .*etcd.*aws kms cancel-key-deletion/),
    failure('Key', root.Arn, /is disabled .*workers\[0\].*aws kms enable-key/),
  ]);
  await fleet.sweep();
  expect(await phaseOf('keys')).toBe('degraded');

  await kms.cancelKeyDeletion({ KeyId: etcd.KeyId });
  for (const { KeyId } of [etcd, root]) await kms.enableKey({ KeyId });
  await fleet.sweep();
  expect(await phaseOf('keys')).toBe('ready');

  const denied = { service: 'kms', action: 'DescribeKey', error: 'AccessDeniedException' };
  await fleet.faults([denied]);
  expect(await failuresOf('keys').finally(() => fleet.faults())).toEqual([]);

  await fleet.faults([{ service: 'kms', action: 'DescribeKey', containing: fleet.stack.keyArn }]);
  expect(await fleet.validation('keys').finally(() => fleet.faults())).toMatchObject({
    valid: true,
    warnings: expect.arrayContaining([failure('Key', fleet.stack.keyArn, /could not be checked/)]),
  });
});

test('a deregistered image degrades a cluster, holds up no other change, and is mended by another', async () => {
  const newImage = async (Name) =>
    (await fleet.aws.ec2.registerImage({ Name, Architecture: 'x86_64', RootDeviceName: '/dev/xvda' })).ImageId;
  const image = await newImage('first');
  const spec = (fields) => withWorkers([{ name: 'web', image, ...fields }], { timeouts: { bootstrap: '2m' } });
  await apply(fleet, 'images', spec({}));

  await fleet.faults([{ service: 'ec2', action: 'DescribeImages', when: 'empty', times: 1 }]);
  expect(await failuresOf('images').finally(() => fleet.faults())).toEqual([]);

  await fleet.aws.ec2.deregisterImage({ ImageId: image });
  expect(await failuresOf('images')).toEqual([
    failure('Image', 'web', new RegExp(`${image}.*deregistered.*another image`)),
  ]);
  await apply(fleet, 'images', spec({ max: 3 }));
  expect(await phaseOf('images')).toBe('degraded');

  await apply(fleet, 'images', spec({ image: await newImage('second') }));
  expect(await phaseOf('images')).toBe('ready');
});
