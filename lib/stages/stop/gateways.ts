// The NAT gateways go last, since members reach Systems Manager through them. Their addresses and routes stay.
import type { Stage, TaskContext } from '../../engine/task';
import { listBackups } from '../../inspect/backups/find';
import { listBucket, onObjects } from '../../resources/identity/permissions';
import { natGateway } from '../../resources/network/nat-gateway';
import { ofResources } from '../../resources/shared/permissions';
import { done, type Outcome } from '../../resources/shared/resource';
import { oneAfterAnother } from '../shared/phases';
import { removeUnwanted } from '../shared/remove-unwanted';

/** The last validation told of machines that have gone. Only the time of the newest backup is still of use. */
async function setValidationAside(context: TaskContext): Promise<Outcome> {
  const { id, spec } = context.cluster;
  const [newest] = spec.backup.enabled ? (await listBackups(id, { limit: 1 })).items : [];
  const checkedAt = new Date().toISOString();
  const newestBackupAt = newest?.takenAt;
  await context.update({
    validation: { valid: true, outdated: true, checkedAt, newestBackupAt, failures: [], warnings: [] },
  });
  return done;
}

export const removeGateways: Stage = {
  name: 'Remove gateways',
  tasks: () =>
    oneAfterAnother([
      {
        key: 'remove-gateways',
        label: 'Remove each NAT gateway',
        poll: (context) => removeUnwanted(context, { ...natGateway, desired: () => [] }),
      },
      { key: 'record-stop', label: 'Record the stop', poll: setValidationAside },
    ]),
  permissions: (stack) => [
    ...ofResources(stack, [natGateway], 'observe', 'remove'),
    listBucket(stack),
    onObjects(stack, 'GetObject', 'backups/*/manifest.json'),
  ],
};
