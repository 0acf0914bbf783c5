import type { MemberStatus } from '../../protocol/reports';
import type { AgentContext } from '../base/context';
import { paths } from '../base/paths';
import { httpsStatus } from '../base/probe';
import { type RunOptions, runProgram } from '../base/program';

export const CLIENT_PORT = 2379;
export const PEER_PORT = 2380;

const TLS = {
  ca: `${paths.pki}/etcd/ca.crt`,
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
}

export function peerUrl(address: string): string {
  return `https://${address}:${PEER_PORT}`;
}

/** Reads etcdctl's plain output. Its JSON gives ids as numbers too large for JavaScript. */
export function parseMembers(text: string): EtcdMember[] {
  return text
    .split('\n')
    .filter((line) => line.trim())
    .map((line) => {
      const [id = '', , name = '', peer = '', , learner] = line.split(', ').map((field) => field.trim());
      return { id, name, address: new URL(peer).hostname, learner: learner === 'true' };
    });
}

/** One etcd server. */
export class Etcd {
  constructor(
    private readonly agent: AgentContext,
    readonly address: string = agent.identity.address,
    private readonly port: number = CLIENT_PORT,
  ) {}

  ctl(args: string[], options?: RunOptions): Promise<string> {
    const { host, files } = this.agent;
    const connection = [
      `--endpoints=https://${this.address}:${this.port}`,
      `--cacert=${files.path(TLS.ca)}`,
      `--cert=${files.path(TLS.cert)}`,
      `--key=${files.path(TLS.key)}`,
      '--dial-timeout=5s',
    ];
    return runProgram(host.toolPath('etcdctl'), [...args, ...connection], options);
  }

  /** It answers a read that needs a majority. A full database does not count against it. */
  hasQuorum(): Promise<boolean> {
    return this.answers('/health?exclude=NOSPACE');
  }

  isHealthy(): Promise<boolean> {
    return this.answers('/health');
  }

  async members(): Promise<EtcdMember[]> {
    return parseMembers(await this.ctl(['member', 'list']));
  }

  private async answers(path: string): Promise<boolean> {
    const { files } = this.agent;
    const [ca, cert, key] = await Promise.all([files.text(TLS.ca), files.text(TLS.cert), files.text(TLS.key)]);
    return (await httpsStatus({ host: this.address, port: this.port, path, ca, cert, key })) === 200;
  }
}

export async function etcdStatus(agent: AgentContext): Promise<MemberStatus['etcd']> {
  const own = new Etcd(agent);
  // Without a majority etcd does not even list its members.
  if (!(await own.hasQuorum())) return { quorum: false, members: [] };
  const members = (await own.members()).map(async ({ name, address, learner }) => ({
    name: name || address,
    healthy: await new Etcd(agent, address).isHealthy(),
    learner,
  }));
  return { quorum: true, members: await Promise.all(members) };
}
