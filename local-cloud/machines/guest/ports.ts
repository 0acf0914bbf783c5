// Connections cross a machine's network namespace by Unix sockets.
import { connect, type Socket } from 'node:net';
import { API_PORT } from '../../../lib/protocol/machine-config';
import { inside } from '../process/protocol';
import { listen, splice } from '../sockets';

function leadOut(socket: Socket): void {
  const daemon = connect(inside.outbound);
  daemon.write(`${socket.localAddress}:${socket.localPort}\n`);
  splice(socket, daemon);
}

export class Ports {
  private readonly forwarded = new Map<number, Promise<unknown>>();

  /** Gives these ports of the daemon's loopback the same numbers here. */
  async forward(ports: number[]): Promise<void> {
    for (const port of ports.filter((one) => !this.forwarded.has(one))) {
      const complain = (error: unknown): void => console.error(`Port ${port} is not forwarded: ${error}`);
      this.forwarded.set(port, listen({ host: '127.0.0.1', port }, leadOut).catch(complain));
    }
    await Promise.all(this.forwarded.values());
  }

  /** Load balancers have loopback addresses. Only on a worker is their port free. */
  async forwardBalancers(): Promise<void> {
    await listen({ host: '0.0.0.0', port: API_PORT }, leadOut);
  }

  async admitToApiServer(host: string): Promise<void> {
    await listen({ path: inside.inbound }, (socket) =>
      splice(socket, connect({ host, port: API_PORT, noDelay: true })),
    );
  }
}
