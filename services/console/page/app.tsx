import { useEffect, useState } from 'preact/hooks';
import { KEY_REFUSED, keptKey } from './data/api.js';
import { useApi } from './data/hooks.js';
import type { Identity } from './data/rows.js';
import { Frame } from './frame.js';
import { Loaded } from './parts/states.js';
import { ThemeContext, useThemeChoice } from './parts/theme.js';
import { SignIn } from './sign-in.js';

function SignedIn({ signOut }: { signOut: () => void }) {
  const identity = useApi<Identity>('whoami');
  return <Loaded remote={identity}>{(known) => <Frame identity={known} signOut={signOut} />}</Loaded>;
}

export function App() {
  const theme = useThemeChoice();
  const [state, setState] = useState<{ isSignedIn: boolean; why?: string }>({ isSignedIn: keptKey.get() !== null });
  const signOut = (why?: string) => {
    keptKey.forget();
    setState({ isSignedIn: false, why });
  };
  // The next key may be another tenant's.
  const leave = () => {
    history.replaceState(null, '', location.pathname);
    signOut();
  };
  useEffect(() => {
    const refused = (event: Event) => signOut((event as CustomEvent<string>).detail);
    addEventListener(KEY_REFUSED, refused);
    return () => removeEventListener(KEY_REFUSED, refused);
  }, []);

  return (
    <ThemeContext.Provider value={theme}>
      {state.isSignedIn ? (
        <SignedIn signOut={leave} />
      ) : (
        <SignIn why={state.why} onSignedIn={() => setState({ isSignedIn: true })} />
      )}
    </ThemeContext.Provider>
  );
}
