/** What a spec may hold. Anything over a limit is refused with a message that states it. */
export const LIMITS = {
  /** Of a spec file, or of a request's body. */
  fileBytes: 256 * 1024,
  /** Of the accepted spec as JSON. It shares one 400 KB DynamoDB item with the cluster's state. */
  acceptedBytes: 160 * 1024,
  /** Levels of maps and lists. */
  depth: 40,
  /** Uses of YAML aliases. */
  aliases: 200,
  /** Values in a file, with its aliases expanded. */
  values: 20_000,
  documents: 200,
  nameLength: 200,
  zones: 6,
  subnets: 36,
  workerGroups: 50,
  machinesInGroup: 1000,
  /** Of a group. Auto Scaling attaches no more in one call. */
  targetGroups: 10,
  /** AWS allows 50 on a resource, and Slipway, Kubernetes and Auto Scaling need some of them. */
  tags: 40,
  /** A security group holds 60 inbound rules by default. */
  allowedCidrs: 50,
  accessEntries: 100,
  serviceAccounts: 50,
  addons: 50,
  /** Entries of any other list or map. */
  entries: 50,
  /** Problems that one error lists. */
  problems: 100,
} as const;

/** etcd's own default. */
export const DEFAULT_ETCD_QUOTA_MIB = 2048;

export const DEFAULT_AUTO_REPAIR = { enabled: true, unreadyFor: '10m' };
