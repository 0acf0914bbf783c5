import type { IncomingMessage } from 'node:http';
import { type Agent, request } from 'node:https';
import { text } from 'node:stream/consumers';
import type { Change } from '../../protocol/changes';
import type { Space } from '../../protocol/etcd-space';
import type { AgentContext } from '../base/context';
import { paths } from '../base/paths';
import { httpsStatus } from '../base/probe';
import { type RunOptions, runProgram } from '../base/program';
import { keyFiles } from '../kubernetes/key-files';

export const CLIENT_PORT = 2379;
export const PEER_PORT = 2380;

/** As a request names the range of all keys. */
export const ALL_KEYS = { key: 'AA==', range_end: 'AA==' };

const TIMEOUT_MS = 5_000;
/** For a request that carries values. */
const DATA_TIMEOUT_MS = 60_000;

export const CLIENT_FILES = {
  ca: keyFiles.trustedEtcdCas,
  cert: `${paths.pki}/etcd/healthcheck-client.crt`,
  key: `${paths.pki}/etcd/healthcheck-client.key`,
};

export interface EtcdMember {
  /** In hexadecimal. */
  id: string;
  /** Empty until it has started. */
  name: string;
  address: string;
  learner: boolean;
  /** One of a generation's first members has its name from the start, and tells its clients' address only once it runs. */
  hasRun: boolean;
}

export interface Entry {
  key: string;
  value: Buffer;
  /** Of its last change. */
  revision: string;
  /** It has one of etcd's leases. */
  expires: boolean;
}

interface RangeReply {
  header: { cluster_id: string; revision: string };
  kvs?: { key: string; value?: string; mod_revision: string; lease?: string }[];
  more?: boolean;
}

/** What one server says of itself. It needs no majority for that. */
export interface ServerState {
  space: Space;
  version: string;
  revision: number;
  leader: boolean;
  /** Of the whole cluster. `memberId` is in decimal. */
  alarms: { type: string; memberId: string }[];
}

/** etcd's HTTP API gives 64-bit numbers as text, and leaves out what is zero or empty. */
interface StatusReply {
  header: { member_id: string; revision?: string };
  version: string;
  dbSize: string;
  dbSizeInUse: string;
  leader?: string;
  errors?: string[];
}

const base64 = (data: string | Buffer): string => Buffer.from(data).toString('base64');

export const hasLease = ({ lease = '0' }: { lease?: string }): boolean => lease !== '0';

export function peerUrl(address: string): string {
  return `https://${address}:${PEER_PORT}`;
}

export function initialCluster(members: Pick<EtcdMember, 'name' | 'address'>[]): string {
  return members.map(({ name, address }) => `${name}=${peerUrl(address)}`).join(',');
}

/** Reads etcdctl's plain output. Its JSON gives ids as numbers too large for JavaScript. */
export function parseMembers(text: string): EtcdMember[] {
  return text
    .split('\n')
    .filter((line) => line.trim())
    .map((line) => {
      const [id = '', , name = '', peer = '', client, learner] = line.split(', ').map((field) => field.trim());
      return {
        id,
        name,
        address: new URL(peer).hostname,
        learner: learner === 'true',
        hasRun: Boolean(name && client),
      };
    });
}

/** Among a server's errors, an alarm reads `memberID:123 alarm:NOSPACE`. */
function alarmsIn(errors: string[]): ServerState['alarms'] {
  return errors.flatMap((error) => {
    const type = /alarm:\s*(\w+)/.exec(error)?.[1];
    return type ? [{ type, memberId: /memberID:\s*(\d+)/.exec(error)?.[1] ?? '0' }] : [];
  });
}

/** One etcd server. */
export class Etcd {
  constructor(
    private readonly agent: AgentContext,
    readonly address: string = agent.identity.address,
    private readonly port: number = CLIENT_PORT,
    /** Without it, each request has a connection of its own. */
    private readonly connections?: Agent,
  ) {}

  ctl(args: string[], options?: RunOptions): Promise<string> {
    const { host, files } = this.agent;
    const connection = [
      `--endpoints=https://${this.address}:${this.port}`,
      `--cacert=${files.path(CLIENT_FILES.ca)}`,
      `--cert=${files.path(CLIENT_FILES.cert)}`,
      `--key=${files.path(CLIENT_FILES.key)}`,
      '--dial-timeout=5s',
    ];
    return runProgram(host.toolPath('etcdctl'), [...args, ...connection], options);
  }

  /** It answers a read that needs a majority. A full database does not count against it, and a corrupt one does. */
  hasQuorum(): Promise<boolean> {
    return this.answers('/health?exclude=NOSPACE');
  }

  hasQuorumDespiteAlarms(): Promise<boolean> {
    return this.answers('/health?exclude=NOSPACE&exclude=CORRUPT');
  }

  async members(): Promise<EtcdMember[]> {
    return parseMembers(await this.ctl(['member', 'list']));
  }

  async state(): Promise<ServerState> {
    // Before etcd 3.6, only the metrics tell the quota.
    const [status, metrics] = await Promise.all([this.ask('/v3/maintenance/status', {}), this.ask('/metrics')]);
    const { header, version, dbSize, dbSizeInUse, leader, errors = [] } = JSON.parse(status) as StatusReply;
    const quotaBytes = Number(/^etcd_server_quota_backend_bytes (\S+)$/m.exec(metrics)?.[1]);
    if (!(quotaBytes > 0)) throw new Error(`etcd at ${this.address} does not tell its quota`);
    return {
      space: { sizeBytes: Number(dbSize), inUseBytes: Number(dbSizeInUse), quotaBytes },
      version,
      revision: Number(header.revision ?? 0),
      leader: leader === header.member_id,
      alarms: alarmsIn(errors),
    };
  }

  /** Clears the alarms of a full database, and no other. `etcdctl alarm disarm` would clear `CORRUPT` too. */
  async disarmNoSpace(): Promise<void> {
    for (const { type, memberId } of (await this.state()).alarms) {
      if (type !== 'NOSPACE') continue;
      await this.ask('/v3/maintenance/alarm', { action: 'DEACTIVATE', memberID: memberId, alarm: type });
    }
  }

  /** By a read that needs a majority. The id is etcd's own for its cluster. */
  async current(): Promise<{ clusterId: string; revision: number }> {
    const { header } = JSON.parse(await this.ask('/v3/kv/range', { key: ALL_KEYS.key })) as RangeReply;
    return { clusterId: header.cluster_id, revision: Number(header.revision) };
  }

  /** The keys in a folder, whose name ends in a slash or is empty. Without a revision, each page is as it is when it is read. */
  async *pagesUnder(folder: string, limit: number, revision?: number): AsyncGenerator<Entry[]> {
    const range_end = folder ? base64(folder.replace(/\/$/, '0')) : ALL_KEYS.range_end;
    for (let from: string | undefined = folder || '\0'; from; ) {
      const reply = await this.ask('/v3/kv/range', { key: base64(from), range_end, limit, revision }, DATA_TIMEOUT_MS);
      const { kvs = [], more } = JSON.parse(reply) as RangeReply;
      const page = kvs.map(({ key, value = '', mod_revision, lease }) => ({
        key: Buffer.from(key, 'base64').toString(),
        value: Buffer.from(value, 'base64'),
        revision: mod_revision,
        expires: hasLease({ lease }),
      }));
      yield page;
      from = more ? `${page.at(-1)?.key}\0` : undefined;
    }
  }

  async put(key: string, value: string): Promise<void> {
    await this.ask('/v3/kv/put', { key: base64(key), value: base64(value) }, DATA_TIMEOUT_MS);
  }

  /** False, and nothing is written, if the key has changed or gone since it was read. */
  async replace(entry: Entry, value: Buffer): Promise<boolean> {
    const key = base64(entry.key);
    const compare = [{ key, target: 'MOD', result: 'EQUAL', mod_revision: entry.revision }];
    const success = [{ request_put: { key, value: base64(value), ignore_lease: true } }];
    return JSON.parse(await this.ask('/v3/kv/txn', { compare, success }, DATA_TIMEOUT_MS)).succeeded === true;
  }

  /** In one transaction, whose revision it gives. No key may come twice. */
  async apply(changes: Change[]): Promise<number> {
    const success = changes.map(({ key, value }) =>
      value === undefined ? { request_delete_range: { key } } : { request_put: { key, value } },
    );
    return Number(JSON.parse(await this.ask('/v3/kv/txn', { success }, DATA_TIMEOUT_MS)).header.revision);
  }

  /** Gives the answer as it comes. */
  async open(path: string, body: object | undefined, signal: AbortSignal): Promise<IncomingMessage> {
    const method = body ? 'POST' : 'GET';
    const options = { ...(await this.connection()), path, method, agent: this.connections ?? false, signal };
    const reply = await new Promise<IncomingMessage>((resolve, reject) => {
      request(options, resolve)
        .on('error', reject)
        .end(body && JSON.stringify(body));
    });
    if (reply.statusCode === 200) return reply;
    const answer = (await text(reply)).slice(0, 300);
    throw new Error(`etcd at ${this.address} answered ${path} with ${reply.statusCode}: ${answer}`);
  }

  private async connection(): Promise<{ host: string; port: number; ca: string; cert: string; key: string }> {
    const { files } = this.agent;
    const [ca, cert, key] = await Promise.all([
      files.text(CLIENT_FILES.ca),
      files.text(CLIENT_FILES.cert),
      files.text(CLIENT_FILES.key),
    ]);
    return { host: this.address, port: this.port, ca, cert, key };
  }

  private async answers(path: string): Promise<boolean> {
    return (await httpsStatus({ ...(await this.connection()), path })) === 200;
  }

  private async ask(path: string, body?: object, timeoutMs: number = TIMEOUT_MS): Promise<string> {
    return text(await this.open(path, body, AbortSignal.timeout(timeoutMs)));
  }
}
