/** What a cluster's record says once the cluster has been deleted. */
export interface Remains {
  deletedAt?: string;
  /** Its spec, its uploads and its backups stay until then. */
  keptUntil?: string;
  /** In epoch seconds. Set once the spec has been dropped: DynamoDB then removes the record itself. */
  expiresAt?: number;
}
