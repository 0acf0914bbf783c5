// A machine whose spec has a proxy reaches nothing else. The proxy runs on this computer.

/**
 * A URL on this computer's loopback, as such a machine must ask its proxy for it. Programs never send a loopback address
 * to a proxy, and Linux takes this one to mean the computer on which the proxy runs.
 */
export const beyondProxy = (url: string): string => url.replace('//127.0.0.1:', '//0.0.0.0:');
