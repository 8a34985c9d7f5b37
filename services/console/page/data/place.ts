// What the reader is looking at is kept in the URL's fragment, so that links, reloads and Back work.
import { useEffect, useState } from 'preact/hooks';
import { withQuery } from './api.js';

export const FILTERS = ['team', 'agent', 'model', 'project', 'user'] as const;
export type Filter = (typeof FILTERS)[number];

const NAMES = ['tenant', 'range', 'from', 'to', 'split', 'sort', 'session', ...FILTERS] as const;
export type Place = { view: string } & Partial<Record<(typeof NAMES)[number], string>>;

/** How the API spells the lack of a value in a filter. */
export const NONE = '(none)';

export const NO_FILTERS: Partial<Place> = Object.fromEntries(FILTERS.map((name) => [name, undefined]));

function currentPlace(): Place {
  const [view = '', ...search] = location.hash.replace(/^#\/?/, '').split('?');
  const given = new URLSearchParams(search.join('?'));
  return { view, ...Object.fromEntries(NAMES.map((name) => [name, given.get(name) || undefined])) };
}

export function addressOf({ view, ...query }: Place): string {
  return withQuery(`#/${view}`, query);
}

/** The present place with some of it changed. */
export const linkTo = (change: Partial<Place>): string => addressOf({ ...currentPlace(), ...change });
export const goTo = (change: Partial<Place>): void => location.assign(linkTo(change));
export const sessionLink = (session: string): string => linkTo({ view: 'sessions', session });

export const filtersOf = (place: Place): Partial<Record<Filter, string>> =>
  Object.fromEntries(FILTERS.map((name) => [name, place[name]]));

export function usePlace(): Place {
  const [place, setPlace] = useState(currentPlace);
  useEffect(() => {
    const follow = () => setPlace(currentPlace());
    addEventListener('hashchange', follow);
    follow();
    return () => removeEventListener('hashchange', follow);
  }, []);
  return place;
}
