/** What a cluster's record says once the cluster has been deleted. */
export interface Remains {
  deletedAt?: string;
}
