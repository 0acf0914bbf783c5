// Where everything lives in the stack's bucket. The folders are the security model: IAM policies grant by prefix.

/** Everything of one cluster but its backups. */
export const clusterPrefix = (id: string): string => `clusters/${id}/`;
/** Read by every machine of the cluster. */
export const sharedPrefix = (id: string): string => `${clusterPrefix(id)}shared/`;
/** Written by the workflows, and read by the cluster's control plane. */
export const controlPlanePrefix = (id: string): string => `${clusterPrefix(id)}control-plane/`;
/** Written and read by the cluster's control plane. */
export const membersPrefix = (id: string): string => `${clusterPrefix(id)}members/`;
/** A folder for each instance, which only that instance may write: policies say `${ec2:SourceInstanceARN}`. */
export const machinesPrefix = (id: string): string => `${clusterPrefix(id)}machines/`;
/** The company's CA certificates. */
export const trustedCasPrefix = (id: string): string => `${sharedPrefix(id)}trusted-cas/`;
/** Served to anyone, through the issuer's URL. */
export const publicPrefix = (id: string): string => `${clusterPrefix(id)}public/`;
/** Outlives the cluster. */
export const backupsPrefix = (id: string): string => `backups/${id}/`;
/** The changes that restores replay, in a folder for each operation. Retention does not look here. */
export const replaysPrefix = (id: string): string => `${controlPlanePrefix(id)}replays/`;
/** Files that the CLI sends ahead of a spec, before the cluster has an id. */
export const uploadsPrefix = (clusterName: string): string => `uploads/${clusterName}/`;
/** Makers' files, in a folder for each set. Read by every machine of the stack, and written by none. */
export const STAGED_PREFIX = 'staged/';
/** Which clusters need which set. */
export const CLAIMS_PREFIX = 'staged-for/';

export const keys = {
  /** Empty. A set stays for as long as it has one of these. */
  claim: (set: string, id: string): string => `${CLAIMS_PREFIX}${set}/${id}`,
  /** A copy of the cluster's table item. Outside the cluster's prefix, so that all can be listed. */
  record: (id: string): string => `records/${id}.json`,
  upload: (clusterName: string, sha256: string): string => `${uploadsPrefix(clusterName)}${sha256}`,
  /** The user CA with its key. No machine reads it. */
  userCa: (id: string): string => `${clusterPrefix(id)}signer/user-ca.json`,
  /** The cluster CA's certificate in PEM, for kubeconfigs and workers. During its rotation, the new one follows. */
  caCertificate: (id: string): string => `${sharedPrefix(id)}ca.crt`,
  trustedCa: (id: string, sha256: string): string => `${trustedCasPrefix(id)}${sha256}`,
  agent: (id: string, sha256: string): string => `${sharedPrefix(id)}agent/${sha256}.js`,
  machineConfig: (id: string, role: 'control-plane' | 'worker', sha256: string): string =>
    `${role === 'worker' ? sharedPrefix(id) : controlPlanePrefix(id)}config/${sha256}.json`,
  /** The one shared object that members write. */
  join: (id: string): string => `${sharedPrefix(id)}join.json`,
  pki: (id: string): string => `${controlPlanePrefix(id)}pki.json`,
  settings: (id: string): string => `${controlPlanePrefix(id)}settings.json`,
  /** What the spec asks of etcd, the API server, the controller manager and the scheduler. */
  componentSettings: (id: string): string => `${controlPlanePrefix(id)}components.json`,
  /** The settings with which a member's components last began to serve. */
  provenSettings: (id: string): string => `${membersPrefix(id)}proven-components.json`,
  lease: (id: string): string => `${controlPlanePrefix(id)}lease.json`,
  /** A manifest that came from an upload or from `s3://`. */
  manifest: (id: string, sha256: string): string => `${controlPlanePrefix(id)}manifests/${sha256}`,
  commandRequest: (id: string, commandId: string): string => `${controlPlanePrefix(id)}commands/${commandId}.json`,
  commandResult: (id: string, commandId: string): string => `${membersPrefix(id)}results/${commandId}.json`,
  /** Says that an agent has received the command. No command's id has a dot. */
  commandStarted: (id: string, commandId: string): string => `${membersPrefix(id)}results/started.${commandId}.json`,
  /** When each member last failed to receive a command. */
  unreached: (id: string): string => `${controlPlanePrefix(id)}unreached.json`,
  /** The conditional write that decides which member starts a generation. */
  founder: (id: string, generation: number): string => `${membersPrefix(id)}founder-${generation}.json`,
  membershipLock: (id: string): string => `${membersPrefix(id)}membership-lock.json`,
  /** Whether a member's etcd volume holds a vote. */
  vote: (id: string, member: string): string => `${membersPrefix(id)}votes/${member}.json`,
  backupLock: (id: string): string => `${membersPrefix(id)}backup-lock.json`,
  /** Why the last scheduled backup failed. Absent after one that worked. */
  backupProblem: (id: string): string => `${membersPrefix(id)}backup-problem.json`,
  /** Held for a snapshot or a defragmentation. */
  databaseLock: (id: string): string => `${membersPrefix(id)}database-lock.json`,
  /** Why the members' own defragmenting last failed. */
  defragProblem: (id: string): string => `${membersPrefix(id)}defrag-problem.json`,
  status: (id: string, member: string): string => `${membersPrefix(id)}status/${member}.json`,
  drill: (id: string): string => `${membersPrefix(id)}drill.json`,
  boot: (id: string, instanceArn: string): string => `${machinesPrefix(id)}${instanceArn}/boot.json`,
  /** The ends of a machine's logs, with secrets removed. */
  logs: (id: string, instanceArn: string): string => `${machinesPrefix(id)}${instanceArn}/logs.json`,
  /** The hash of a worker's request for its certificates. Members read it. */
  proof: (id: string, instanceArn: string): string => `${machinesPrefix(id)}${instanceArn}/proof`,
  /** The CAs that a worker has come to trust. Their hash is in the key, so that one listing tells of every worker. */
  trusts: (id: string, instanceArn: string, sha256: string): string =>
    `${machinesPrefix(id)}${instanceArn}/trusts-${sha256}`,
  discovery: (id: string): string => `${publicPrefix(id)}.well-known/openid-configuration`,
  jwks: (id: string): string => `${publicPrefix(id)}openid/v1/jwks`,
  backupStore: (id: string): string => `${backupsPrefix(id)}store.json`,
  /** The manifest is written last: a backup without one does not exist. */
  backup: (backupId: string, file: 'manifest.json' | 'snapshot.db.gz' | 'pki.json'): string =>
    `${backupsPrefix(clusterIdOfBackup(backupId))}${backupId}/${file}`,
  /** Marks a damaged backup as no longer on offer. */
  writtenOff: (backupId: string): string => `${backupsPrefix(clusterIdOfBackup(backupId))}${backupId}/written-off.json`,
};

const BACKUP_TIME = /-\d{8}T\d{9}Z$/;

/** Sorts by time, and says whose it is, so that the id alone finds a backup after its cluster has gone. */
export function newBackupId(clusterId: string, takenAt: Date): string {
  return `${clusterId}-${takenAt.toISOString().replace(/[-:.]/g, '')}`;
}

export function isBackupId(text: string): boolean {
  return /^[a-z0-9-]+$/.test(clusterIdOfBackup(text)) && BACKUP_TIME.test(text);
}

/** When it was taken, in ISO 8601. */
export function timeOfBackupId(backupId: string): string {
  return backupId.replace(/^.*-(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)(\d{3})Z$/, '$1-$2-$3T$4:$5:$6.$7Z');
}

export function clusterIdOfBackup(backupId: string): string {
  return backupId.replace(BACKUP_TIME, '');
}

export function instanceArn(at: { partition: string; region: string; accountId: string }, instanceId: string): string {
  return `arn:${at.partition}:ec2:${at.region}:${at.accountId}:instance/${instanceId}`;
}
