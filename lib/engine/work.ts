/** What an operation's kind asks of the stages. They go by this, and never by the kind's name. */
export interface Work {
  /** It replaces the machines that do not fit the spec, and removes the groups that have left it. */
  replacesDueMachines?: boolean;
  /** It marks the machines that the user named, so that they are due. */
  choosesMachines?: boolean;
  /** It first replaces machines that will never join. */
  replacesStuckMachines?: boolean;
  /** It is judged by whether drift has gone, and replaces members if mending it moves the endpoint. */
  mendsDrift?: boolean;
  /** It removes what has left the spec. */
  prunes?: boolean;
  /** It ends the members that an upgrade launched, if the spec has gone back to the old version. */
  takesUpgradeBack?: boolean;
  /** It takes a snapshot at its end even if a fresh one exists. */
  endsWithSnapshot?: boolean;
  /** It tries a backup on a scratch etcd, and does nothing else. */
  drills?: boolean;
  /** It replaces one sick machine, and does nothing else. */
  repairsMachine?: boolean;
  /** It compacts and defragments etcd, and does nothing else. */
  defragments?: boolean;
  /** It takes a rotation of keys to its next pause, or to its end. */
  rotatesKeys?: boolean;
  /** It brings a stopped cluster back as it was, and so decides nothing anew. */
  wakes?: boolean;
}

/** Bringing a cluster to its spec. It is also what a plan describes. */
export const APPLYING: Work = {
  replacesDueMachines: true,
  replacesStuckMachines: true,
  prunes: true,
  takesUpgradeBack: true,
};
