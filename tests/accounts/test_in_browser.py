from playwright.sync_api import expect


def test_a_person_is_told_what_was_not_saved_and_stays_signed_out_once_disabled(site, browser, colleague):
    admin, own = site.sign_in(browser), browser.new_context(base_url=site.url).new_page()
    own.goto("/alerts/email/")
    own.get_by_label("User name").fill(colleague)
    own.get_by_label("Password").fill(site.password)
    own.get_by_role("button", name="Sign in").click()
    own.get_by_label("For that substation").select_option("critical")
    own.get_by_role("button", name="Save", exact=True).click()
    expect(own.get_by_text("Choose the substation that this level is for.")).to_be_visible()

    own.goto("about:blank")
    for enabled in (False, True):
        admin.goto("/setup/people/")
        admin.get_by_role("link", name=colleague).click()
        admin.locator("[name=is_active]").set_checked(enabled)
        admin.get_by_role("button", name="Save").click()
        admin.wait_for_url("/setup/people/")
    assert site.sql("SELECT is_active FROM accounts_user WHERE username = %s", colleague) == [(True,)]
    own.goto("/")
    expect(own.get_by_role("button", name="Sign in")).to_be_visible()
