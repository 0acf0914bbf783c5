import { s3Anywhere } from '../../aws/s3-anywhere';
import { Bucket } from '../../store/bucket/bucket';
import type { AgentContext } from '../base/context';
import { paths } from '../base/paths';
import { Etcd } from '../etcd/client';
import { volumeGeneration } from '../etcd/volume';
import { fingerprintTools } from './fingerprints';
import type { BackupMachine } from './machine';
import { readBack } from './read-back';
import { withSnapshot } from './save';

/** Backups with the real etcd, etcdctl and etcdutl. */
export function backupMachineOf(agent: AgentContext): BackupMachine {
  return {
    ...agent,
    isCurrent: async (generation) => generation === (await volumeGeneration(agent)) && new Etcd(agent).hasQuorum(),
    withSnapshot: (use) => withSnapshot(agent, use),
    readBack: (backupId) => readBack(agent, backupId),
    ...fingerprintTools(agent),
    streamPosition: () => agent.files.json(paths.streamPosition),
    otherBucket: (name) => new Bucket(name, s3Anywhere()),
  };
}
