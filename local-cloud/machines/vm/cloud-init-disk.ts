// cloud-init's NoCloud disk, which gives a guest what an instance would ask the metadata service for.
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { mirrored, NODE_URL, seedOf } from '../../../lib/protocol/user-data';
import { ACCOUNT_ID } from '../../moto';
import type { Instance } from '../instances';
import { THRIFT_FILES } from './thrift';

export const IDENTITY_FILE = '/etc/slipway/identity.json';

/** For a spec without a mirror, the local one stands in for the makers' sites. The guest still asks the bucket first. */
function withLocalMakers(userData: string, mirror: string): string {
  const seed = seedOf(userData);
  if (!seed || seed.mirror) return userData;
  return userData
    .replace(/(<<'SEED'\n).+/, (_, start) => start + JSON.stringify({ ...seed, mirror }))
    .replace(NODE_URL, mirrored(NODE_URL, mirror));
}

export async function writeCloudInitDisk(
  folder: string,
  instance: Instance,
  region: string,
  mirror: string,
): Promise<void> {
  const { id, zone, address, userData } = instance;
  const identity = { accountId: ACCOUNT_ID, availabilityZone: zone, instanceId: id, privateIp: address, region };
  const vendorData = {
    // In place of the VPC's DHCP. The network leads to the other guest, and nowhere else.
    bootcmd: [
      `ip address add ${address}/32 dev eth0`,
      'ip link set dev eth0 up',
      'ip route add default dev eth0',
      'ip route add unreachable 169.254.0.0/16',
    ],
    write_files: [{ path: IDENTITY_FILE, content: JSON.stringify(identity, null, 2) }, ...THRIFT_FILES],
  };
  const files = {
    'user-data': withLocalMakers(userData, mirror),
    'meta-data': stringify({ 'instance-id': id, 'local-hostname': id }),
    'vendor-data': `#cloud-config\n${stringify(vendorData)}`,
  };
  await mkdir(folder, { recursive: true, mode: 0o700 });
  for (const [name, text] of Object.entries(files)) await writeFile(join(folder, name), text);
}
