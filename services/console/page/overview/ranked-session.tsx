import type { ComponentChildren } from 'preact';
import { costOf, person } from '../data/format.js';
import { sessionLink } from '../data/place.js';
import type { Session } from '../data/rows.js';
import { Ranked } from '../parts/ranked.js';

interface Props {
  session: Session;
  when: string;
  children?: ComponentChildren;
}

export function RankedSession({ session, when, children }: Props) {
  return (
    <Ranked
      name={person(session.user_id, session.user_name)}
      href={sessionLink(session.session_id)}
      value={costOf(session)}
    >
      <small class="clip">
        {session.agent} · {when}
      </small>
      {children}
    </Ranked>
  );
}
