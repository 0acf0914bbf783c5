import type { Flow } from '../lib/engine/workflow';
import { keepGoing, parallel, slowly } from '../lib/engine/workflow';
import { deleteDns } from '../lib/stages/delete-dns';
import { deleteEgress } from '../lib/stages/delete-egress';
import { deleteIdentity } from '../lib/stages/delete-identity';
import { deleteLoadBalancer } from '../lib/stages/delete-load-balancer';
import { deleteMachines } from '../lib/stages/delete-machines';
import { deleteNetwork } from '../lib/stages/delete-network';
import { deleteWhatKubernetesMade } from '../lib/stages/delete-what-kubernetes-made';
import { lastBackup } from '../lib/stages/last-backup';
import { nothingLeft } from '../lib/stages/nothing-left';
import { releaseBackups } from '../lib/stages/release-backups';

/** Removes a cluster from any state. What cannot be removed stops nothing else that costs money from going. */
export const deleteWorkflow: Flow = [
  lastBackup,
  keepGoing(
    parallel('Tear down', [deleteDns, slowly(deleteLoadBalancer)], slowly(deleteEgress), [
      deleteMachines,
      parallel('After the machines', deleteWhatKubernetesMade, deleteIdentity, releaseBackups),
    ]),
    deleteNetwork,
  ),
  nothingLeft,
];
