"""Settings. A site changes them only through the environment; docs/operating.md lists the variables."""

from pathlib import Path
from urllib.parse import urlsplit

import environ
from django.utils.functional import SimpleLazyObject
from django.utils.module_loading import import_string

from fleet.config import mail, paths
from fleet.config.embedded import EmbeddedDatabase

env = environ.Env()


def _days(name: str) -> int | None:
    text = env.str(name, "").strip()
    if text and not (text.isdecimal() and 0 < int(text) <= 36_500):
        raise SystemExit(f"{name} must be a whole number of days, from 1 to 36500. Leave it unset to keep everything.")
    return int(text) if text else None


# The address people reach the site at. Links in email start with it.
SITE_URL = env.str("COILWATCH_URL", "http://127.0.0.1:8000").rstrip("/")
ALLOWED_HOSTS = [
    "localhost",
    "127.0.0.1",
    "[::1]",
    urlsplit(SITE_URL).hostname,
    *env.list("COILWATCH_HOSTS", default=[]),
]
TIME_ZONE = env.str("COILWATCH_TIME_ZONE", "UTC")
USE_I18N = False
DEMO = env.bool("COILWATCH_DEMO", False)  # set by `up --demo` for its children
INBOX = (folder := env.str("COILWATCH_INBOX", "")) and str(Path(folder).expanduser().absolute())
# By default nothing is deleted for its age.
KEEP_READINGS_DAYS = _days("COILWATCH_KEEP_READINGS_DAYS")
KEEP_CHANGES_DAYS = _days("COILWATCH_KEEP_CHANGES_DAYS")

TRANSFER_MINUTES = env.int("COILWATCH_TRANSFER_MINUTES", 60)  # to move load after a trip, unless its substation says

# Generated at the first use and kept in the database, which is all that a site's processes share.
SECRET_KEY = SimpleLazyObject(lambda: import_string("fleet.accounts.secret.secret_key")())

DATABASES = {"default": env.db_url_config(env.str("DATABASE_URL", "") or EmbeddedDatabase(paths.data_dir()).url)}
DATABASES["default"]["CONN_HEALTH_CHECKS"] = True
DATABASES["default"].setdefault("OPTIONS", {})["pool"] = {"min_size": 1, "max_size": 12, "timeout": 10}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

EMAIL_ENABLED = bool(env.str("EMAIL_URL", ""))
if EMAIL_ENABLED:
    vars().update(mail.server_settings(env.str("EMAIL_URL")))
EMAIL_TIMEOUT = 60  # seconds for each step of connecting and signing in; a message is given longer
DEFAULT_FROM_EMAIL = env.str("EMAIL_FROM", "") or mail.default_sender(urlsplit(SITE_URL).hostname)

INSTALLED_APPS = [
    "fleet.config",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.postgres",
    "axes",
    "django_filters",
    "drf_spectacular",
    "procrastinate.contrib.django",
    "rest_framework",
    "fleet.dashboard",
    "fleet.api",
    "fleet.demo",
    "fleet.sources",
    "fleet.intake",
    "fleet.loading",
    "fleet.analysis",
    "fleet.work",
    "fleet.alerts",
    "fleet.findings",
    "fleet.telemetry",
    "fleet.reports",
    "fleet.recordings",
    "fleet.assets",
    "fleet.accounts",
    "fleet.changes",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "fleet.accounts.access.SignInRequiredMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "fleet.dashboard.safety.middleware.whole_pages",
    "fleet.dashboard.safety.middleware.once",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "fleet.api.utc.UtcMiddleware",
    "axes.middleware.AxesMiddleware",
]
ROOT_URLCONF = "fleet.config.urls"
STATIC_URL = "/static/"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [paths.ROOT / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "fleet.dashboard.context.site",
            ],
            "builtins": ["django.templatetags.static", "fleet.dashboard.tags"],
        },
    }
]

# The largest request bodies, in bytes. They are refused before anything is read.
LARGEST_UPLOAD = 256 * 2**20
LARGEST_JSON = 32 * 2**20
DATA_UPLOAD_MAX_MEMORY_SIZE = LARGEST_JSON
DATA_UPLOAD_MAX_NUMBER_FIELDS = 20_000
DATA_UPLOAD_MAX_NUMBER_FILES = 1_000

AUTH_USER_MODEL = "accounts.User"
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
    {"NAME": "django.contrib.auth.password_validation.UserAttributeSimilarityValidator"},
]
LOGIN_URL = "sign-in"
LOGIN_REDIRECT_URL = "fleet"
LOGOUT_REDIRECT_URL = "sign-in"
SESSION_COOKIE_AGE = 400 * 86_400  # a wall display stays signed in; browsers keep no cookie for longer
OIDC = {
    name.removeprefix("COILWATCH_OIDC_"): value
    for name, value in env.ENVIRON.items()
    if name.startswith("COILWATCH_OIDC_")
}
AXES_FAILURE_LIMIT = 8
AXES_COOLOFF_TIME = 0.25  # hours
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]  # a guesser elsewhere cannot lock a dispatcher out
AXES_RESET_ON_SUCCESS = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_LOCKOUT_TEMPLATE = "accounts/locked.html"
AXES_VERBOSE = False
AXES_SENSITIVE_PARAMETERS = ["username"]  # it may be a mistyped password; the address is logged

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'self'"],
        "style-src": ["'self'", "'unsafe-inline'"],  # Plotly writes its own style sheet
        "img-src": ["'self'", "data:", "blob:"],
        "base-uri": ["'none'"],
        "form-action": ["'self'"],
        "frame-ancestors": ["'none'"],
    }
}
CSRF_TRUSTED_ORIGINS = [SITE_URL]
if SITE_URL.startswith("https://"):
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = True
    SECURE_REDIRECT_EXEMPT = ["^healthz$", "^metrics$"]
    SECURE_HSTS_SECONDS = 365 * 86_400
SILENCED_SYSTEM_CHECKS = [
    "axes.W006",  # asks for lockouts by address alone, which would shut out a whole control room behind one proxy
    "security.W005",  # HSTS for subdomains and preloading are for the domain's owner to decide
    "security.W021",
]

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "fleet.api.access.BearerAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["fleet.api.access.RolePermission"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_PARSER_CLASSES": ["rest_framework.parsers.JSONParser"],
    "DEFAULT_PAGINATION_CLASS": "fleet.api.paging.Pages",
    "DEFAULT_FILTER_BACKENDS": ["django_filters.rest_framework.DjangoFilterBackend"],
    "DEFAULT_SCHEMA_CLASS": "fleet.api.schema.Schema",
    "UNICODE_JSON": False,  # a refusal may quote half a surrogate pair, which UTF-8 cannot carry
    "EXCEPTION_HANDLER": "fleet.api.errors.explain",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Coilwatch",
    "DESCRIPTION": "Send readings, reports and recordings; fetch findings, alerts and rankings. Times are UTC.",
    "VERSION": "1",
    "COMPONENT_SPLIT_REQUEST": True,
    "ENUM_NAME_OVERRIDES": {"LocationEnum": "fleet.api.recordings.LOCATION_CHOICES"},
    "SERVE_INCLUDE_SCHEMA": False,
    "SERVE_PERMISSIONS": ["fleet.api.access.RolePermission"],
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "/static/icon.svg",
}

# Jobs only drain the product's own tables, so a finished or failed job is of no further use.
PROCRASTINATE_WORKER_DEFAULTS = {"delete_jobs": "always", "shutdown_graceful_timeout": 5}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "text": {"format": "{asctime} {levelname} {name}: {message}", "style": "{"},
        "json": {"()": "fleet.config.logs.JsonFormatter"},
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": env.str("COILWATCH_LOG_FORMAT", "text")}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "fleet": {"level": "INFO"},
        "django": {"level": "ERROR"},
        # A link's trouble is logged once, without its secrets. These would repeat it at every attempt.
        **{library: {"level": "CRITICAL"} for library in ("asyncua", "pymodbus", "urllib3")},
        "apprise": {"propagate": False},  # the outbox reads its warnings, which may quote a secret address
        "django.security.DisallowedHost": {"level": "CRITICAL"},
    },
}
