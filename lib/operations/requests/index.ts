// What users can ask for. Each request is refused with a `Refusal`, or starts one operation.
export type { Requester } from '../lifecycle/start';
export { createCluster, updateCluster } from './apply';
export { startOperation } from './day-two';
export { deleteCluster } from './delete';
export { cancelOperation } from './lease';
export { undoRestore } from './undo-restore';
export { startUnlessChanged } from './unless-changed';
