// What the workflows, which register the pod-identity webhook, and the agent, which serves it, agree on.

/** On each member's loopback, where only its own API server calls it. */
export const WEBHOOK_ADDRESS = '127.0.0.1';
export const WEBHOOK_PORT = 10271;

export const WEBHOOK_NAME = 'slipway-pod-identity';
export const ROLE_ANNOTATION = 'eks.amazonaws.com/role-arn';
