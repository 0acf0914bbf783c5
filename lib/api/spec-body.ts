// Loaded only for a route that takes a spec: the YAML parser and the schema are a large part of a cold start.
// It must import no AWS client, because the bundler keeps every command of one that is loaded late.
import { parseCluster, SpecError } from '../spec/read/parse';
import type { Cluster } from '../spec/schema';
import { invalidSpec } from './request';

export function specOf(bytes: Buffer, nameInPath: string): Cluster {
  try {
    const { cluster } = parseCluster(bytes);
    const { name } = cluster.metadata;
    if (!nameInPath || name === nameInPath) return cluster;
    throw invalidSpec([{ path: 'metadata.name', message: `is ${name}, but the path names ${nameInPath}` }]);
  } catch (error) {
    throw error instanceof SpecError ? invalidSpec(error.problems) : error;
  }
}
