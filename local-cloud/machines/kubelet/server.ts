// The one part of a kubelet's own API that the stand-in has: a health check, under the certificate that it was given.
import { existsSync, readFileSync } from 'node:fs';
import { createServer, type Server } from 'node:https';
import { parse } from 'yaml';
import { paths } from '../../../lib/agent/base/paths';

const PORT = 10250;

export class KubeletServer {
  private server?: Server;

  /** Reads the kubelet's configuration, as at each start of a real one. */
  start(): void {
    const { tlsCertFile = '', tlsPrivateKeyFile } = parse(readFileSync(paths.kubeletConfig, 'utf8'));
    if (!existsSync(tlsCertFile)) return;
    this.server ??= createServer((request, reply) =>
      reply.writeHead(request.url?.startsWith('/healthz') ? 200 : 404).end('ok'),
    ).listen(PORT);
    this.server.setSecureContext({ cert: readFileSync(tlsCertFile), key: readFileSync(tlsPrivateKeyFile) });
    this.server.closeAllConnections();
  }
}
