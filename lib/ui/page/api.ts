import { useEffect, useState } from 'preact/hooks';
import type { Answer, ClusterView } from '../../client';
import type { Cause } from '../../failure';
import type { Read, Site } from '../reads';

const TOKEN = 'slipway-token';
const RETRY_SECONDS = 5;

/** Takes the token out of the address bar. Storage, unlike a cookie, is not shared with other ports of this host. */
export function keepToken(): boolean {
  const token = /^#token=([\w-]+)$/.exec(location.hash)?.[1];
  if (!token) return false;
  localStorage.setItem(TOKEN, token);
  history.replaceState(null, '', '#/');
  return true;
}

async function get<T>(name: string, params: Record<string, string> = {}): Promise<T> {
  const headers = { authorization: `Bearer ${localStorage.getItem(TOKEN)}` };
  const reply = await fetch(`/api/${name}?${new URLSearchParams(params)}`, { headers }).catch(() => {
    throw {
      code: 'NoServer',
      message: '`slipway ui` does not answer.',
      hint: 'Run it again, and open the address that it prints.',
    } satisfies Cause;
  });
  const body = await reply.json();
  if (!reply.ok) throw body;
  return body;
}

export const read = <Name extends Read>(name: Name, params?: Record<string, string>): Promise<Answer<Name>> =>
  get(name, params);
export const readSite = (): Promise<Site> => get('site');

export async function readFleet(): Promise<ClusterView[]> {
  let page = await read('listClusters');
  const clusters = [...page.items];
  while (page.nextToken) {
    page = await read('listClusters', { nextToken: page.nextToken });
    clusters.push(...page.items);
  }
  return clusters;
}

/** Both are set when a poll fails after one that worked. */
export interface Live<T> {
  value?: T;
  error?: Cause;
}

/** Polls again after `pause` seconds, or never if that gives nothing. A hidden tab makes no calls. */
export function useLive<T>(
  poll: () => Promise<T>,
  pause: (value: T) => number | undefined,
  restartOn?: unknown,
): Live<T> {
  const [live, setLive] = useState<Live<T>>({});
  useEffect(() => {
    let left = false;
    let timer: number | undefined;
    const pollWhenSeen = (): void => {
      if (document.hidden) document.addEventListener('visibilitychange', pollWhenSeen, { once: true });
      else if (!left) void pollNow();
    };
    const pollNow = async (): Promise<void> => {
      let seconds: number | undefined = RETRY_SECONDS;
      try {
        const value = await poll();
        seconds = pause(value);
        if (!left) setLive({ value });
      } catch (error) {
        if (!left) setLive(({ value }) => ({ value, error: error as Cause }));
      }
      if (seconds !== undefined) timer = window.setTimeout(pollWhenSeen, seconds * 1000);
    };
    void pollNow();
    return () => {
      left = true;
      clearTimeout(timer);
    };
  }, [restartOn]);
  return live;
}
