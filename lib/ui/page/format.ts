import type { ClusterView } from '../../client';

export const clusterLink = (name: string): string => `#/clusters/${encodeURIComponent(name)}`;
export const operationLink = (name: string, id: string): string =>
  `${clusterLink(name)}/operations/${encodeURIComponent(id)}`;

export const capitalized = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);

export function duration(seconds: number): string {
  if (seconds < 9.95) return `${Math.max(0, seconds).toFixed(1)}s`;
  const whole = Math.round(seconds);
  if (whole < 60) return `${whole}s`;
  if (whole < 3600) return `${Math.floor(whole / 60)}m ${whole % 60}s`;
  return `${Math.floor(whole / 3600)}h ${Math.floor((whole % 3600) / 60)}m`;
}

export const secondsBetween = (from: string, until?: string): number =>
  ((until ? Date.parse(until) : Date.now()) - Date.parse(from)) / 1000;

export function ago(time: string): string {
  const seconds = Math.floor(secondsBetween(time));
  const minutes = Math.floor(seconds / 60);
  if (seconds < 5) return 'just now';
  if (minutes < 1) return `${seconds} s ago`;
  if (minutes < 120) return `${minutes} min ago`;
  return minutes < 48 * 60 ? `${Math.floor(minutes / 60)} h ago` : `${Math.floor(minutes / 1440)} days ago`;
}

/** The sum, marked as a floor if anything in it has no price. */
export function monthlyCost(clusters: ClusterView[]): string {
  if (!clusters.some(({ cost }) => cost)) return 'unknown';
  const sum = clusters.reduce((total, { cost }) => total + (cost?.monthlyUsd ?? 0), 0);
  return `${clusters.every(({ cost }) => cost?.complete) ? '' : 'over '}$${Math.round(sum).toLocaleString('en-US')}`;
}
