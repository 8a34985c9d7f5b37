import { createContext } from 'preact';
import { useContext, useEffect, useLayoutEffect, useState } from 'preact/hooks';
import { IconButton } from './icon.js';

const THEME_ITEM = 'fleetmeter.theme';
const systemIsDark = matchMedia('(prefers-color-scheme: dark)');

interface Theme {
  isDark: boolean;
  toggle?: () => void;
}

export const ThemeContext = createContext<Theme>({ isDark: false });

function readIsDark(): boolean {
  const chosen = localStorage.getItem(THEME_ITEM);
  return chosen ? chosen === 'dark' : systemIsDark.matches;
}

/** Follows the system, unless the reader chose the opposite. */
export function useThemeChoice(): Theme {
  const [isDark, setDark] = useState(readIsDark);
  useEffect(() => {
    const follow = () => setDark(readIsDark());
    systemIsDark.addEventListener('change', follow);
    return () => systemIsDark.removeEventListener('change', follow);
  }, []);
  useLayoutEffect(() => {
    document.documentElement.style.colorScheme = isDark ? 'dark' : 'light';
  }, [isDark]);

  const toggle = () => {
    if (isDark === systemIsDark.matches) localStorage.setItem(THEME_ITEM, isDark ? 'light' : 'dark');
    else localStorage.removeItem(THEME_ITEM);
    setDark(!isDark);
  };
  return { isDark, toggle };
}

export function ThemeButton() {
  const { isDark, toggle } = useContext(ThemeContext);
  return (
    <IconButton
      icon={isDark ? 'sun' : 'moon'}
      label={isDark ? 'Light theme' : 'Dark theme'}
      onClick={() => toggle?.()}
    />
  );
}
