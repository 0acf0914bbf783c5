// Every partition and region that the SDK knows, against what a machine is told.
import { readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { readIdentity } from '../../lib/agent/linux/metadata';
import { systemFiles } from '../../lib/agent/linux/system-files';
import { userData } from '../../lib/protocol/user-data';
import { clusterSchema } from '../../lib/spec/schema';
import { seed, temporaryFolder, workerConfig } from '../agent/fixtures';

// The SDK exports a look-up by region, and not its list.
const core = dirname(require.resolve('@aws-sdk/core/package.json'));
const source = readFileSync(join(core, 'dist-es/submodules/client/util-endpoints/lib/aws/partitions.js'), 'utf8');
const { partitions } = JSON.parse(source.slice(source.indexOf('{'), source.lastIndexOf('}') + 1));

test.each(partitions)('a machine in $id finds its bucket, its folder there and its registries', async (partition) => {
  const { id, outputs } = partition;
  const regions = Object.keys(partition.regions).filter((name) => !name.endsWith('-global'));
  expect(regions).not.toEqual([]);
  const file = join(temporaryFolder(), 'identity.json');
  for (const region of regions) {
    const spec = { region, network: { zones: [`${region}a`] } };
    expect(clusterSchema.safeParse({ metadata: { name: 'a' }, spec }).error).toBeUndefined();
    const script = userData({ ...seed, region });
    expect(script).toContain(`PARTITION='${id}'\n`);
    expect(script).toContain(`BUCKET_URL='https://${seed.bucket}.s3.${region}.${outputs.dnsSuffix}'\n`);
    writeFileSync(file, JSON.stringify({ region, accountId: '123456789012', instanceId: 'i-1' }));
    const { arn } = await readIdentity({ SLIPWAY_IDENTITY_FILE: file, AWS_EC2_METADATA_DISABLED: 'true' });
    expect(arn).toBe(`arn:${id}:ec2:${region}:123456789012:instance/i-1`);
  }
  const config = workerConfig();
  config.cluster.ecrPull = true;
  expect(Object.values(systemFiles(config)).join()).toMatch(
    new RegExp(`\\*\\.dkr\\.ecr\\.\\*\\.${outputs.dnsSuffix}["']?\\n`),
  );
});
