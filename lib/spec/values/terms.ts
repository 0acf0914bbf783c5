// Names that the schema, the workflows, the stack and the agent share. Apart from the schema, so that none loads zod.

/** The built-in add-on that is installed unless a spec switches it off. */
export const EBS_CSI_ADDON = 'ebs-csi';

export const CLUSTER_ID_TAG = 'slipway:cluster-id';
export const RESOURCE_TAG = 'slipway:resource';

/** The lifecycle hook that holds a terminating worker while it is drained. */
export const DRAIN_HOOK = 'slipway-drain';

/** A zone's name is in lower case, and its id is not. */
export const isZoneId = (zone = ''): boolean => /[A-Z]/.test(zone);
