// A cluster keeps the agent that it was made with, so the workflows ask here before they use what an earlier one lacks.

/** What the deployed agent can do, and the first release's cannot. The names are stored, so they must never change. */
export const AGENT_FEATURES = [
  'reconfigure',
  'defrag',
  'drain-waits',
  'stand-down',
  'rotate',
  'audit-logs',
  'node-proof',
  'stream',
  'stop-checks',
  'company-network',
] as const;
export type AgentFeature = (typeof AGENT_FEATURES)[number];

/** Of the agent that new machines get. Those that await replacement may still run an earlier one. */
export function agentCan({ resolved }: { resolved?: { agentFeatures?: string[] } }, feature: AgentFeature): boolean {
  return resolved?.agentFeatures?.includes(feature) ?? false;
}

/** To end a sentence about what waits for a newer agent. */
export function newerAgentHint(clusterName: string): string {
  return `\`slipway roll ${clusterName} --update-image\` replaces every machine, and gives them the deployed agent`;
}
